#pragma once

#include <memory>
#include <ranges>

#include "core/tensor.h"
#include "io/files.h"

namespace mcr::io {

using Metadata = std::map<std::string, std::string>;

/// A memory-mapped safetensors file. Opening checks every tensor's extent, so a cut-off file fails at once.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const fs::path& file);

  const fs::path& path() const { return path_; }
  const Metadata& metadata() const { return metadata_; }
  bool contains(const std::string& name) const { return entries_.contains(name); }
  std::vector<std::string> names() const { return {std::from_range, std::views::keys(entries_)}; }

  /// A view of the file, for reading. It keeps the mapping alive, and its pages leave the process when it ends.
  Tensor get(const std::string& name) const;
  /// The same, and an error unless it has this shape and a floating-point type.
  Tensor get(const std::string& name, at::IntArrayRef shape) const;
  Tensors all() const;

 private:
  struct Entry {
    std::string dtype;
    std::vector<int64_t> shape;
    size_t begin = 0;
    size_t end = 0;
  };

  void read_header(size_t file_size);

  fs::path path_;
  std::shared_ptr<char> mapping_;
  std::map<std::string, Entry> entries_;
  Metadata metadata_;
};

/// The tensor, or an error that names it unless it has this shape and a floating-point type.
Tensor checked_weight(Tensor tensor, at::IntArrayRef shape, const std::string& file, const std::string& name);

/// A tensor whose values are asked for only when their turn comes. They may be on any device.
struct LazyTensor {
  std::string name;
  std::vector<int64_t> shape;
  at::ScalarType dtype;
  std::function<Tensor()> get;
};
using LazyTensors = std::vector<LazyTensor>;

LazyTensors lazy(const Tensors& tensors);

/// Writes the tensors one at a time: wider types first, and otherwise in the order given.
void write_safetensors(const fs::path& file, LazyTensors tensors, const Metadata& metadata = {},
                       Durability durability = Durability::PowerLoss);
void write_safetensors(const fs::path& file, const Tensors& tensors, const Metadata& metadata = {},
                       Durability durability = Durability::PowerLoss);

}  // namespace mcr::io
