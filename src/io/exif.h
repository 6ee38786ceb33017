#pragma once

#include <opencv2/core.hpp>
#include <string>
#include <string_view>

// EXIF data is a TIFF structure, with or without the "Exif\0\0" that a JPEG puts before it.
namespace mcr::io {

/// The orientation tag, 1 to 8. It is 1 if absent or unreadable.
int exif_orientation(std::string_view exif);

/// The same tags without the thumbnail and the maker's note, which hold pictures of the photo as it was.
std::string exif_without_pictures(std::string_view exif);

inline bool swaps_sides(int orientation) { return orientation > 4; }

/// Stored pixels as they are displayed, and back.
cv::Mat to_upright(const cv::Mat& stored, int orientation);
cv::Mat to_stored(const cv::Mat& upright, int orientation);

}  // namespace mcr::io
