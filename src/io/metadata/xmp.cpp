#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <sstream>
#include <utility>

#include "io/metadata/metadata.h"

namespace mcr::io {
namespace {

constexpr int kMaxDepth = 64;

/// Whether a property is a picture, or tells of one elsewhere in the file.
bool is_picture(std::string_view name, std::string_view value) {
  // Thumbnails; Google's originals, depth maps and videos; gain maps; Camera Raw's masks
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"xmp:Thumbnails", "xap:Thumbnails", "xmpGImg:", "xapGImg:", "xmpNote:HasExtendedXMP",
       "GImage:", "GDepth:", "Container:", "GContainer:", "GCamera:MotionPhoto", "GCamera:MicroVideo",
       "GCamera:RelitInputImage", "hdrgm:", "crs:Table_"});
  return holds_picture(value) ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return name.starts_with(start); });
}

/// Gives whether anything was removed.
bool remove_pictures(pugi::xml_node node, int depth) {
  bool removed = false;
  for (pugi::xml_attribute next = node.first_attribute(); !next.empty();) {
    const pugi::xml_attribute attribute = std::exchange(next, next.next_attribute());
    if (is_picture(attribute.name(), attribute.value())) removed |= node.remove_attribute(attribute);
  }
  for (pugi::xml_node next = node.first_child(); !next.empty();) {
    const pugi::xml_node child = std::exchange(next, next.next_sibling());
    const bool goes = depth == kMaxDepth || is_picture(child.name(), child.value());
    removed |= goes ? node.remove_child(child) : remove_pictures(child, depth + 1);
  }
  return removed;
}

}  // namespace

std::string xmp_without_pictures(std::string_view xmp) {
  xmp = xmp.substr(0, xmp.find('\0'));
  pugi::xml_document document;
  constexpr unsigned kKeepAll = pugi::parse_full | pugi::parse_ws_pcdata;
  if (!document.load_buffer(xmp.data(), xmp.size(), kKeepAll, pugi::encoding_utf8)) return "";
  if (!remove_pictures(document, 0)) return std::string(xmp);
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration, pugi::encoding_utf8);
  return text.str();
}

}  // namespace mcr::io
