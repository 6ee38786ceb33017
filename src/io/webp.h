#pragma once

#include <opencv2/core.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace mcr::io {

/// The size, from the file's first bytes. None if the file has EXIF, which comes last and may turn the picture.
std::optional<cv::Size> webp_size(std::string_view start);

/// A lossless WebP file of 8-bit BGR or BGRA pixels. Unlike OpenCV's, it keeps the colours of transparent pixels.
/// `exif` and `profile` may be empty.
std::string encode_webp(const cv::Mat& pixels, std::string_view exif, std::string_view profile);

}  // namespace mcr::io
