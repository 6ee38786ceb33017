#include "io/metadata/png_text.h"

#include <zlib.h>

#include <charconv>
#include <ranges>

#include "io/bytes.h"
#include "io/metadata/metadata.h"

namespace mcr::io {
namespace {

constexpr size_t kMaxTextBytes = 1 << 24;
constexpr std::string_view kRawProfile = "Raw profile type ";

std::optional<std::string> inflated(std::string_view packed) {
  std::string text(kMaxTextBytes >> 12, '\0');
  for (; text.size() <= kMaxTextBytes; text.resize(8 * text.size())) {
    uLongf size = text.size();
    const int status = uncompress(reinterpret_cast<Bytef*>(text.data()), &size,
                                  reinterpret_cast<const Bytef*>(packed.data()), packed.size());
    if (status == Z_OK) return text.substr(0, size);
    if (status != Z_BUF_ERROR || size < text.size()) break;
  }
  return std::nullopt;
}

std::string deflated(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
               text.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  return packed.substr(0, size);
}

struct Text {
  explicit Text(const PngChunk& chunk) : body(chunk.data), keyword(take_until(body, '\0')) {
    if (chunk.type == "zTXt") is_packed = !take(body, 1).empty();
    if (chunk.type == "iTXt") {
      is_packed = take(body, 2).starts_with('\1');
      take_until(body, '\0');  // the language
      take_until(body, '\0');  // the keyword in that language
    }
    head = chunk.data.substr(0, chunk.data.size() - body.size());
  }

  std::optional<std::string> read() const { return is_packed ? inflated(body) : std::string(body); }

  std::string_view body, keyword, head;
  bool is_packed = false;
};

/// A profile is three lines, of which the last two give its name and size, and then its bytes in hexadecimal.
std::string bytes_of_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) take_until(text, '\n');
  const auto digits = text | std::views::filter([](char c) { return c > ' '; }) | std::ranges::to<std::string>();
  std::string bytes;
  for (size_t i = 0; i + 1 < digits.size(); i += 2) {
    uint8_t byte = 0;
    std::from_chars(&digits[i], &digits[i + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string profile_without_pictures(std::string_view name, std::string_view text) {
  if (name == "icc" || name == "icm") return std::string(text);
  std::string bytes = bytes_of_profile(text);
  if (name == "xmp") {
    bytes = xmp_without_pictures(bytes);
  } else if (name == "iptc" || name == "8bim") {
    bytes = bytes.starts_with("8BIM") ? resources_without_pictures(bytes) : iptc_without_pictures(bytes);
  } else if (bytes = exif_without_pictures(bytes); !bytes.empty()) {
    bytes.insert(0, kExifPrefix);
  }
  if (bytes.empty()) return "";
  std::string profile = fmt::format("\n{}\n{:8}\n", name, bytes.size());
  const auto unsigned_bytes = std::views::transform(bytes, [](char byte) { return static_cast<uint8_t>(byte); });
  for (const auto line : unsigned_bytes | std::views::chunk(36))
    profile += fmt::format("{:02x}\n", fmt::join(line, ""));
  return profile;
}

}  // namespace

std::string exif_in_text(const PngChunk& chunk) {
  const Text text(chunk);
  const bool is_exif = text.keyword == "Raw profile type exif" || text.keyword == "Raw profile type APP1";
  return is_exif ? bytes_of_profile(text.read().value_or("")) : "";
}

std::optional<std::string> text_without_pictures(const PngChunk& chunk) {
  const Text text(chunk);
  const std::optional<std::string> whole = text.read();
  if (!whole) return std::nullopt;
  const std::string kept = text.keyword == "XML:com.adobe.xmp" ? xmp_without_pictures(*whole)
                           : text.keyword.starts_with(kRawProfile)
                               ? profile_without_pictures(text.keyword.substr(kRawProfile.size()), *whole)
                           : holds_picture(*whole) ? ""
                                                   : *whole;
  if (kept == *whole) return std::string(chunk.data);
  if (kept.empty()) return std::nullopt;
  return std::string(text.head) + (text.is_packed ? deflated(kept) : kept);
}

}  // namespace mcr::io
