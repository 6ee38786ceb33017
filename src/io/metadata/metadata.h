#pragma once

#include <string>
#include <string_view>

#include "io/metadata/tags.h"

// A photo's metadata, less the thumbnails, previews and depth maps that would still show what was removed.
// What cannot be understood is left out.
namespace mcr::io {

/// EXIF is a TIFF structure. It may come with this prefix, which the result never has.
constexpr std::string_view kExifPrefix{"Exif\0\0", 6};
std::string exif_without_pictures(std::string_view exif);
void remove_pictures(std::vector<Tag>& directory);
/// The orientation tag, 1 to 8. It is 1 if absent or unreadable.
int exif_orientation(std::string_view exif);

std::string xmp_without_pictures(std::string_view xmp);
/// Photoshop's image resources, of which captions, rights and print settings stay.
std::string resources_without_pictures(std::string_view resources);
std::string iptc_without_pictures(std::string_view iptc);

/// Whether a picture file lies somewhere in these bytes, plainly or in base 64.
bool holds_picture(std::string_view bytes);

}  // namespace mcr::io
