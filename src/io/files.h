#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "core/json.h"

namespace mcr::io {

namespace fs = std::filesystem;

/// A file, or a part of one, such as an archive's member.
struct Blob {
  Blob() = default;
  Blob(fs::path file, int64_t offset = 0, int64_t size = INT64_MAX, std::string member = "")
      : file(std::move(file)), offset(offset), size(size), member(std::move(member)) {}

  /// Its bytes, or the first `limit` of them.
  std::string read(size_t limit = SIZE_MAX) const;
  /// For messages.
  std::string name() const { return member.empty() ? file.string() : file.string() + ":" + member; }

  fs::path file;
  int64_t offset = 0;
  int64_t size = 0;
  std::string member;
};

inline std::string read_file(const fs::path& file, size_t limit = SIZE_MAX) { return Blob(file).read(limit); }
nlohmann::json read_json(const fs::path& file);

enum class Durability : uint8_t {
  PowerLoss,  ///< on the disk before the call returns
  Cache,      ///< left to the operating system, for files that are checked on reading and can be made again
};

using Append = std::function<void(std::string_view)>;

/// Makes the file's folder and writes what `produce` appends. The file appears whole or not at all.
void write_atomically(const fs::path& file, const std::function<void(const Append&)>& produce,
                      Durability durability = Durability::PowerLoss);
/// Removes what killed calls of `write_atomically` left in this folder, and perhaps below it.
void remove_partial_files(const fs::path& folder, bool below = true);
void write_file(const fs::path& file, std::string_view bytes, Durability durability = Durability::PowerLoss);
void write_json(const fs::path& file, const nlohmann::json& value);

/// An open file descriptor that closes itself. Opening throws an Error that names the file.
class Descriptor {
 public:
  Descriptor(const fs::path& file, int flags);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return descriptor_; }
  void append(std::string_view bytes) const;
  void sync() const;

 private:
  fs::path file_;
  int descriptor_;
};

}  // namespace mcr::io
