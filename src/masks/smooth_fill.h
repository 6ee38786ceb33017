#pragma once

#include <opencv2/core.hpp>

namespace mcr::masks {

/// Replaces the hole in a float32 picture with a smooth continuation of what surrounds it. The pixels in the hole are
/// not read. With nothing around it, the hole becomes 0.5.
void fill_smoothly(cv::Mat& picture, const cv::Mat& hole);

}  // namespace mcr::masks
