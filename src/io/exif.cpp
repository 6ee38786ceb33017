#include "io/exif.h"

#include <algorithm>
#include <array>
#include <vector>

namespace mcr::io {
namespace {

constexpr uint32_t kOrientation = 0x112;
constexpr std::array<uint32_t, 3> kDirectories{0x8769, 0x8825, 0xA005};  // Exif, GPS, interoperability
// Strips, tiles, further images, the JPEG thumbnail, XMP, Photoshop's resources, the maker's note, DNG's private data
constexpr std::array<uint32_t, 11> kPictures{0x111, 0x117, 0x144,  0x145,  0x14A, 0x201,
                                             0x202, 0x2BC, 0x8649, 0x927C, 0xC634};
constexpr std::array<size_t, 14> kTypeSizes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};
constexpr size_t kEntrySize = 12;

class Tiff {
 public:
  struct Entry {
    uint32_t tag;
    std::string_view head;  // tag, type and count
    std::string_view value;
  };

  explicit Tiff(std::string_view exif) : bytes_(exif.starts_with("Exif") && exif.size() > 6 ? exif.substr(6) : exif) {}

  bool valid() const { return bytes_.size() >= 8 && (bytes_.starts_with("II") || bytes_.starts_with("MM")); }
  size_t first_directory() const { return number(bytes_.substr(4, 4)); }

  uint32_t number(std::string_view field) const {
    uint32_t value = 0;
    for (size_t i = 0; i < field.size(); ++i)
      value = (value << 8) | static_cast<uint8_t>(field[big_endian() ? i : field.size() - 1 - i]);
    return value;
  }

  /// The entries whose values lie inside the data.
  std::vector<Entry> entries(size_t directory) const {
    std::vector<Entry> result;
    if (directory + 2 > bytes_.size()) return result;
    const size_t count =
        std::min<size_t>(number(bytes_.substr(directory, 2)), (bytes_.size() - directory - 2) / kEntrySize);
    for (size_t i = 0; i < count; ++i) {
      const size_t start = directory + 2 + i * kEntrySize;
      const uint32_t type = number(bytes_.substr(start + 2, 2));
      const size_t size = (type < kTypeSizes.size() ? kTypeSizes[type] : 0) * number(bytes_.substr(start + 4, 4));
      const size_t offset = size <= 4 ? start + 8 : number(bytes_.substr(start + 8, 4));
      if (size == 0 || offset + size > bytes_.size()) continue;
      result.push_back({number(bytes_.substr(start, 2)), bytes_.substr(start, 8), bytes_.substr(offset, size)});
    }
    return result;
  }

  /// A new structure with the first directory and those under it. The second directory is the thumbnail's.
  std::string rebuilt() const {
    std::string out = std::string(bytes_.substr(0, 4)) + field(8, 4);
    std::vector<uint32_t> unvisited(kDirectories.begin(), kDirectories.end());
    append(first_directory(), unvisited, out);
    return out;
  }

 private:
  bool big_endian() const { return bytes_[0] == 'M'; }

  std::string field(size_t value, size_t size) const {
    std::string bytes(size, '\0');
    for (size_t i = 0; i < size; ++i) bytes[big_endian() ? size - 1 - i : i] = static_cast<char>(value >> (8 * i));
    return bytes;
  }

  void append(size_t directory, std::vector<uint32_t>& unvisited, std::string& out) const {
    const auto listed = [](const auto& tags, const Entry& entry) { return std::ranges::count(tags, entry.tag) > 0; };
    std::vector<Entry> kept;
    size_t budget = bytes_.size();  // values may overlap in a damaged file
    for (const Entry& entry : entries(directory)) {
      if (listed(kPictures, entry) || entry.value.size() > budget) continue;
      if (listed(kDirectories, entry) && (entry.value.size() != 4 || std::erase(unvisited, entry.tag) == 0)) continue;
      budget -= entry.value.size();
      kept.push_back(entry);
    }
    out += field(kept.size(), 2);
    size_t place = out.size();
    out.append(kept.size() * kEntrySize + 4, '\0');
    for (const Entry& entry : kept) {
      out.resize(out.size() + out.size() % 2);
      std::string value = field(out.size(), 4);
      if (listed(kDirectories, entry)) {
        append(number(entry.value), unvisited, out);
      } else if (entry.value.size() > 4) {
        out += entry.value;
      } else {
        value = entry.value;
        value.resize(4);
      }
      out.replace(place, kEntrySize, std::string(entry.head) + value);
      place += kEntrySize;
    }
  }

  std::string_view bytes_;
};

}  // namespace

int exif_orientation(std::string_view exif) {
  const Tiff tiff(exif);
  if (!tiff.valid()) return 1;
  for (const Tiff::Entry& entry : tiff.entries(tiff.first_directory())) {
    if (entry.tag != kOrientation) continue;
    const uint32_t value = tiff.number(entry.value);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

std::string exif_without_pictures(std::string_view exif) {
  const Tiff tiff(exif);
  return tiff.valid() ? tiff.rebuilt() : "";
}

cv::Mat to_upright(const cv::Mat& stored, int orientation) {
  cv::Mat turned = swaps_sides(orientation) ? stored.t() : stored;
  const int mirror = (orientation - 1) % 4;  // none, left and right, both, top and bottom
  if (mirror == 0) return turned;
  cv::Mat upright;
  cv::flip(turned, upright, std::array{1, -1, 0}[mirror - 1]);
  return upright;
}

cv::Mat to_stored(const cv::Mat& upright, int orientation) {
  // The two quarter turns undo each other, and the rest undo themselves.
  return to_upright(upright, orientation == 6 || orientation == 8 ? 14 - orientation : orientation);
}

}  // namespace mcr::io
