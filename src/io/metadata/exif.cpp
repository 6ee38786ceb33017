#include <array>

#include "io/bytes.h"
#include "io/metadata/metadata.h"

namespace mcr::io {
namespace {

constexpr uint16_t kOrientation = 0x112;
constexpr uint16_t kXmp = 0x2BC;
constexpr uint16_t kIptc = 0x83BB;
constexpr uint16_t kResources = 0x8649;
constexpr uint16_t kProfile = 0x8773;
// Strips, tiles, further images, the JPEG thumbnail, the maker's note, Photoshop's layers, DNG's private data
constexpr auto kPictures =
    std::to_array<uint16_t>({0x111, 0x117, 0x144, 0x145, 0x14A, 0x201, 0x202, 0x927C, 0x935C, 0xC634});

std::string_view without_prefix(std::string_view exif) {
  if (exif.starts_with("Exif")) take(exif, kExifPrefix.size());
  return exif;
}

}  // namespace

bool holds_picture(std::string_view bytes) {
  // How JPEG and PNG files begin, and how those, WebP, GIF and TIFF begin in base 64
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"\xFF\xD8\xFF\xDB", "\xFF\xD8\xFF\xE0", "\xFF\xD8\xFF\xE1", "\xFF\xD8\xFF\xED", "\xFF\xD8\xFF\xEE",
       "\x89PNG\r\n", "/9j/2", "/9j/4", "/9j/7", "iVBORw0KGgo", "XRUJQVlA4", "R0lGOD", "SUkqAA", "TU0AKg"});
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return bytes.contains(start); });
}

void remove_pictures(std::vector<Tag>& directory) {
  for (Tag& tag : directory) {
    if (tag.id == kXmp) tag.set_value(xmp_without_pictures(tag.value));
    if (tag.id == kIptc) tag.set_value(iptc_without_pictures(tag.value));
    if (tag.id == kResources) tag.set_value(resources_without_pictures(tag.value));
    remove_pictures(tag.directory);
  }
  std::erase_if(directory, [](const Tag& tag) {
    return tag.value.empty() || std::ranges::contains(kPictures, tag.id) ||
           (tag.id != kProfile && holds_picture(tag.value));
  });
}

std::string exif_without_pictures(std::string_view exif) {
  std::optional<Tags> tags = Tags::read(without_prefix(exif));
  if (!tags) return "";
  remove_pictures(tags->directory);
  std::string result(without_prefix(exif).substr(0, tags->header_size()));
  tags->append_to(result);
  return result;
}

int exif_orientation(std::string_view exif) {
  const Tags tags = Tags::read(without_prefix(exif)).value_or(Tags());
  const auto tag = std::ranges::find(tags.directory, kOrientation, &Tag::id);
  const uint64_t value = tag == tags.directory.end() ? 1 : number_in(tag->value, tags.order);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

}  // namespace mcr::io
