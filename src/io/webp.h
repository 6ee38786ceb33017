#pragma once

#include <opencv2/core.hpp>
#include <string>
#include <string_view>

namespace mcr::io {

/// A lossless WebP file of 8-bit BGR or BGRA pixels. Unlike OpenCV's, it keeps the colours of transparent pixels.
/// `exif` and `profile` may be empty.
std::string encode_webp(const cv::Mat& pixels, std::string_view exif, std::string_view profile);

}  // namespace mcr::io
