#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// PNG's chunks tEXt, zTXt and iTXt. They also carry XMP, and the EXIF and IPTC of GIMP and ImageMagick.
namespace mcr::io {

struct PngChunk {
  bool is_text() const { return type == "tEXt" || type == "zTXt" || type == "iTXt"; }

  std::string_view type;
  std::string_view data;
  uint64_t checksum = 0;
};

/// Empty if the text is something else.
std::string exif_in_text(const PngChunk& text);

/// The data for a chunk of the same type, or none if it is to be left out.
std::optional<std::string> text_without_pictures(const PngChunk& text);

}  // namespace mcr::io
