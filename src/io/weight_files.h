#pragma once

#include "io/safetensors.h"

namespace mcr::io {

/// The weights in one folder of a diffusers model: a single file or shards. The plain files are taken if there are
/// any, and otherwise a variant: fp32, fp16, bf16, or the only other one.
class WeightFiles {
 public:
  explicit WeightFiles(const fs::path& folder);

  bool contains(const std::string& name) const;
  /// A view of the tensor, or an error that names the file and the tensor.
  Tensor get(const std::string& name, at::IntArrayRef shape) const;

 private:
  void open_shards();

  fs::path entry_;  // the single file, or the shards' index
  std::vector<SafetensorsFile> files_;
  std::map<std::string, size_t> shard_of_;
};

}  // namespace mcr::io
