#pragma once

#include <opencv2/core.hpp>

namespace mcr::io {

/// The share of the strongest value within which values count as alike.
constexpr double kFlat = 0.1;

double largest(const cv::Mat& values);
/// The outermost pixels, in one row.
cv::Mat border_of(const cv::Mat& picture);

/// Which pixels are marked, given how strongly each is, at 8 or 16 bits. An Error if that is not clear.
cv::Mat marked_pixels(const cv::Mat& strength, bool is_jpeg);

}  // namespace mcr::io
