#pragma once

#include <opencv2/core.hpp>

#include "io/files.h"

namespace mcr::io {

/// The mask for a photo of this upright size: 255 in the hole, and 0 elsewhere.
///
/// What is white or coloured on black is the hole; a soft edge counts from half of its full strength. On a transparent
/// layer, what is painted is the hole. The file may have another resolution, but not another shape.
/// With `invert`, what is black, or is painted on white, is the hole.
cv::Mat read_mask(const fs::path& file, cv::Size size, bool invert = false);

/// A mask at its photo's size. Another shape is an error, which begins with `name`.
cv::Mat fit_mask(const cv::Mat& mask, cv::Size size, const std::string& name);

}  // namespace mcr::io
