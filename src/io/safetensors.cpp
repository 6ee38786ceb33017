#include "io/safetensors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "core/error.h"

namespace mcr::io {
namespace {

constexpr size_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

using TypeName = std::pair<std::string_view, at::ScalarType>;
constexpr auto kTypes = std::to_array<TypeName>({{"F64", at::kDouble},
                                                 {"F32", at::kFloat},
                                                 {"F16", at::kHalf},
                                                 {"BF16", at::kBFloat16},
                                                 {"F8_E4M3", at::kFloat8_e4m3fn},
                                                 {"F8_E5M2", at::kFloat8_e5m2},
                                                 {"I64", at::kLong},
                                                 {"I32", at::kInt},
                                                 {"U8", at::kByte},
                                                 {"BOOL", at::kBool}});

/// Unmaps the whole pages of a range until they are read again. Weights that were copied would otherwise count twice.
void give_back(char* mapping, size_t begin, size_t end) {
  const auto page = static_cast<size_t>(getpagesize());
  begin = (begin + page - 1) / page * page;
  end = end / page * page;
  if (begin < end) madvise(mapping + begin, end - begin, MADV_DONTNEED);
}

}  // namespace

SafetensorsFile::SafetensorsFile(const fs::path& file) : path_(file) {
  const Descriptor input(file, O_RDONLY);
  const size_t size = fs::file_size(file);
  if (size < sizeof(uint64_t)) fail("{}: not a safetensors file: it has only {} bytes", file.string(), size);
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, input.get(), 0);
  if (address == MAP_FAILED) fail("{}: cannot map: {}", file.string(), std::generic_category().message(errno));
  mapping_.reset(static_cast<char*>(address), [size](char* start) { munmap(start, size); });
  try {
    read_header(size);
  } catch (const nlohmann::json::exception& error) {
    fail("{}: the safetensors header is damaged: {}", file.string(), error.what());
  }
}

void SafetensorsFile::read_header(size_t file_size) {
  uint64_t length = 0;
  std::memcpy(&length, mapping_.get(), sizeof length);
  if (length > kMaxHeaderBytes || length > file_size - sizeof length) {
    const std::string_view bytes = bytes_at(mapping_.get(), file_size);
    fail("{}: {}", path_.string(),
         bytes.starts_with("version https://git-lfs") ? "a Git LFS pointer in place of the weights; run `git lfs pull`"
         : bytes.starts_with("PK\3\4")
             ? "a pickle, which can run code and is not read; use the model's .safetensors file"
             : "not a safetensors file, or cut off within its header");
  }
  const size_t data = sizeof length + length;
  const auto header = nlohmann::json::parse(bytes_at(mapping_.get() + sizeof length, length));
  for (const auto& [name, fields] : header.items()) {
    if (name == "__metadata__") {
      if (!fields.is_null()) metadata_ = fields.get<Metadata>();
      continue;
    }
    const auto [begin, end] = fields.at("data_offsets").get<std::array<size_t, 2>>();
    if (begin > end || end > file_size - data) {
      fail("{}: tensor '{}' is cut off: it ends at byte {} of {}", path_.string(), name, end, file_size - data);
    }
    entries_[name] = {fields.at("dtype"), fields.at("shape").get<std::vector<int64_t>>(), data + begin, data + end};
  }
}

Tensor SafetensorsFile::get(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("{}: tensor '{}' is missing", path_.string(), name);
  const Entry& entry = found->second;
  const auto* type = std::ranges::find(kTypes, entry.dtype, &TypeName::first);
  if (type == kTypes.end()) fail("{}: tensor '{}' has the unsupported type {}", path_.string(), name, entry.dtype);

  const size_t element = at::elementSize(type->second);
  size_t bytes = element;
  bool invalid = false;
  for (const int64_t extent : entry.shape) invalid |= extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes);
  if (invalid || bytes != entry.end - entry.begin) {
    fail("{}: tensor '{}' of shape {} does not match its {} bytes", path_.string(), name, entry.shape,
         entry.end - entry.begin);
  }
  char* start = mapping_.get() + entry.begin;
  const auto on_end = [keep = mapping_, entry](void*) { give_back(keep.get(), entry.begin, entry.end); };
  if (entry.begin % element == 0) return at::from_blob(start, entry.shape, on_end, type->second);
  Tensor aligned = at::empty(entry.shape, type->second);
  std::memcpy(aligned.data_ptr(), start, bytes);
  return aligned;
}

Tensor SafetensorsFile::get(const std::string& name, at::IntArrayRef shape) const {
  return checked_weight(get(name), shape, path_, name);
}

Tensor checked_weight(Tensor tensor, at::IntArrayRef shape, const std::string& file, const std::string& name) {
  if (tensor.sizes() != shape)
    fail("{}: tensor '{}' has the shape {}, where {} is needed", file, name, tensor.sizes().vec(), shape.vec());
  if (!tensor.is_floating_point()) fail("{}: tensor '{}' holds integers, where weights are needed", file, name);
  return tensor;
}

Tensors SafetensorsFile::all() const {
  Tensors tensors;
  for (const auto& [name, entry] : entries_) tensors[name] = get(name);
  return tensors;
}

LazyTensors lazy(const Tensors& tensors) {
  LazyTensors result;
  for (const auto& [name, tensor] : tensors)
    result.emplace_back(name, tensor.sizes().vec(), tensor.scalar_type(), [tensor] { return tensor; });
  return result;
}

void write_safetensors(const fs::path& file, const Tensors& tensors, const Metadata& metadata, Durability durability) {
  write_safetensors(file, lazy(tensors), metadata, durability);
}

void write_safetensors(const fs::path& file, LazyTensors tensors, const Metadata& metadata, Durability durability) {
  // So that every tensor is aligned.
  std::ranges::stable_sort(tensors, std::greater(), [](const auto& tensor) { return at::elementSize(tensor.dtype); });

  nlohmann::json header = {{"__metadata__", metadata}};
  header["__metadata__"]["format"] = "pt";
  size_t offset = 0;
  for (const LazyTensor& tensor : tensors) {
    const auto* type = std::ranges::find(kTypes, tensor.dtype, &TypeName::second);
    if (type == kTypes.end()) fail("{}: tensor '{}' has a type that cannot be saved", file.string(), tensor.name);
    const size_t end = offset + c10::multiply_integers(tensor.shape) * at::elementSize(tensor.dtype);
    header[tensor.name] = {{"dtype", type->first}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t length = text.size();

  const auto produce = [&](const Append& append) {
    append(bytes_at(&length, sizeof length));
    append(text);
    for (const LazyTensor& tensor : tensors) {
      append(bytes_of(tensor.get().detach().contiguous().cpu()));
    }
  };
  write_atomically(file, produce, durability);
}

}  // namespace mcr::io
