#pragma once

#include "io/safetensors.h"

namespace mcr::io {

/// Which of a folder's files holds its weights, or is their index. The plain one is taken if there is one, and
/// otherwise a variant: fp32, fp16, bf16, or the only other, or the only file of another name. For a download, fp16
/// comes first. `folder` is for messages.
std::string choose_weights(const std::vector<std::string>& names, const fs::path& folder, bool to_download = false);

/// The names of the files in its folder that such an entry stands for.
std::vector<std::string> files_of_weights(const fs::path& entry);

/// Whether the folder has all files of a set of weights: under diffusers' names, or with `any_name`, under any.
bool has_weights(const fs::path& folder, bool any_name);

/// A safetensors file, or the weights in one folder of a diffusers model: a single file or shards.
class WeightFiles {
 public:
  explicit WeightFiles(const fs::path& place);

  /// The single file, or the shards' index.
  const fs::path& path() const { return entry_; }
  const Metadata& metadata() const { return files_.front().metadata(); }
  bool contains(const std::string& name) const { return file_of_.contains(name); }
  /// A view of the tensor, or an error that names the file and the tensor.
  Tensor get(const std::string& name, at::IntArrayRef shape) const;
  Tensors all() const;

 private:
  fs::path entry_;
  std::vector<SafetensorsFile> files_;
  std::map<std::string, size_t> file_of_;
};

}  // namespace mcr::io
