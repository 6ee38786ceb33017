#include <array>

#include "io/bytes.h"
#include "io/metadata/metadata.h"

namespace mcr::io {

std::string iptc_without_pictures(std::string_view iptc) {
  std::string kept;
  while (iptc.starts_with('\x1C')) {
    const std::string_view start = iptc;
    const uint64_t dataset = number_in(take(iptc, 3)) & 0xFFFF;
    uint64_t size = number_in(take(iptc, 2));
    if (size >= 0x8000) size = number_in(take(iptc, size - 0x8000));
    if (take(iptc, size).size() < size) break;
    // The second record ends with the preview, and later ones hold only pictures and their sizes.
    if (dataset < 0x200 + 200) kept += start.substr(0, start.size() - iptc.size());
  }
  return kept;
}

std::string resources_without_pictures(std::string_view resources) {
  constexpr uint64_t kIptc = 0x404;
  // Resolution, caption, copyright flag and address, IPTC's digest, print scale, pixel aspect ratio
  constexpr auto kKept = std::to_array<uint64_t>({0x3ED, 0x3F0, kIptc, 0x40A, 0x40B, 0x425, 0x426, 0x428});
  std::string kept;
  while (take(resources, 4) == "8BIM") {
    const uint64_t id = number_in(take(resources, 2));
    take(resources, number_in(take(resources, 1)) | 1);  // its name, padded as every field is to an even size
    const uint64_t size = number_in(take(resources, 4));
    const std::string_view data = take(resources, size);
    take(resources, size % 2);
    if (data.size() < size || !std::ranges::contains(kKept, id)) continue;
    std::string value = id == kIptc ? iptc_without_pictures(data) : std::string(data);
    kept += "8BIM" + field_of(id, 2) + field_of(0, 2) + field_of(value.size(), 4);
    value.resize(value.size() + value.size() % 2);
    kept += value;
  }
  return kept;
}

}  // namespace mcr::io
