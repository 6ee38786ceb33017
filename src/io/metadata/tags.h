#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mcr::io {

struct Tag {
  /// Sets the count too.
  void set_value(std::string bytes);

  uint16_t id = 0;
  uint16_t type = 0;
  uint64_t count = 0;
  std::string value;           ///< in its file's byte order
  std::vector<Tag> directory;  ///< what the Exif, GPS and interoperability tags point to
};

/// The first directory of a TIFF or BigTIFF structure. Further ones describe further pictures.
struct Tags {
  /// Leaves out the tags that are damaged, and those that point to directories of unknown kinds.
  static std::optional<Tags> read(std::string_view file);
  /// Makes these the only directory of `file`, which has at least a header of the same kind.
  void append_to(std::string& file) const;

  size_t header_size() const { return 2 * offset_size; }

  std::endian order = std::endian::little;
  size_t offset_size = 4;  ///< 8 in BigTIFF
  std::vector<Tag> directory;
};

}  // namespace mcr::io
