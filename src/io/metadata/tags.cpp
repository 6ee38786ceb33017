#include "io/metadata/tags.h"

#include <array>
#include <set>

#include "io/bytes.h"

namespace mcr::io {
namespace {

constexpr std::array<uint16_t, 3> kDirectories{0x8769, 0x8825, 0xA005};  // Exif, GPS, interoperability
constexpr uint16_t kPointer = 13;
constexpr uint16_t kWidePointer = 18;

size_t size_of(uint16_t type) {
  constexpr std::array<size_t, 19> kSizes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  return type < kSizes.size() ? kSizes[type] : type == 129 ? 1 : 0;  // Exif 3 has UTF-8 as 129
}

bool is_directory(const Tag& tag) { return std::ranges::contains(kDirectories, tag.id); }
size_t count_size(const Tags& tags) { return tags.offset_size == 4 ? 2 : 8; }
size_t entry_size(const Tags& tags) { return 4 + 2 * tags.offset_size; }

struct Reader {
  std::vector<Tag> directory_at(uint64_t offset) {
    std::string_view rest = file.substr(std::min(offset, file.size()));
    const auto next = [&](size_t size) { return number_in(take(rest, size), tags.order); };
    std::vector<Tag> directory;
    for (uint64_t left = next(count_size(tags)); left > 0 && rest.size() >= entry_size(tags); --left) {
      Tag tag{static_cast<uint16_t>(next(2)), static_cast<uint16_t>(next(2)), next(tags.offset_size)};
      std::string_view value = take(rest, tags.offset_size);
      const size_t size = size_of(tag.type) * std::min(tag.count, budget + 1);
      if (size > value.size()) value = file.substr(std::min(number_in(value, tags.order), file.size()));
      if (size == 0 || size > std::min(value.size(), budget)) continue;
      budget -= size;
      tag.value = value.substr(0, size);
      if (is_directory(tag)) {
        if (tag.count != 1 || size < 4 || size > tags.offset_size || !visited.insert(tag.id).second) continue;
        tag.directory = directory_at(number_in(tag.value, tags.order));
      } else if (tag.type == kPointer || tag.type == kWidePointer) {
        continue;
      }
      directory.push_back(std::move(tag));
    }
    return directory;
  }

  std::string_view file;
  const Tags& tags;
  uint64_t budget = file.size();  // values may overlap in a damaged file
  std::set<uint16_t> visited;
};

/// Gives where the directory begins.
size_t append(const std::vector<Tag>& directory, const Tags& tags, std::string& file) {
  const auto align = [&] {
    file.resize(file.size() + file.size() % 2);
    return file.size();
  };
  std::string entries = field_of(directory.size(), count_size(tags), tags.order);
  const size_t start = align();
  file.append(count_size(tags) + directory.size() * entry_size(tags) + tags.offset_size, '\0');
  for (const Tag& tag : directory) {
    std::string value = tag.value;
    if (is_directory(tag)) {
      value = field_of(append(tag.directory, tags, file), value.size(), tags.order);
    } else if (value.size() > tags.offset_size) {
      value = field_of(align(), tags.offset_size, tags.order);
      file += tag.value;
    }
    value.resize(tags.offset_size);
    entries += field_of(tag.id, 2, tags.order) + field_of(tag.type, 2, tags.order);
    entries += field_of(tag.count, tags.offset_size, tags.order) + value;
  }
  file.replace(start, entries.size(), entries);
  return start;
}

}  // namespace

void Tag::set_value(std::string bytes) {
  count = (bytes.size() + size_of(type) - 1) / size_of(type);
  value = std::move(bytes);
  value.resize(count * size_of(type));
}

std::optional<Tags> Tags::read(std::string_view file) {
  if (file.size() < 16 || !(file.starts_with("II") || file.starts_with("MM"))) return std::nullopt;
  Tags tags{file[0] == 'M' ? std::endian::big : std::endian::little};
  if (number_in(file.substr(2, 2), tags.order) == 43) tags.offset_size = 8;
  tags.directory =
      Reader{file, tags}.directory_at(number_in(file.substr(tags.offset_size, tags.offset_size), tags.order));
  return tags;
}

void Tags::append_to(std::string& file) const {
  const size_t start = append(directory, *this, file);
  if (offset_size == 4 && file.size() > UINT32_MAX) fail("would be too large for a TIFF file");
  file.replace(offset_size, offset_size, field_of(start, offset_size, order));
}

}  // namespace mcr::io
