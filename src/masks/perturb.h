#pragma once

#include "masks/random_mask.h"

// Each result contains the mask that it was made from.
namespace mcr::masks {

/// The mask under a square of side 2 * radius + 1.
cv::Mat dilate(const cv::Mat& mask, int radius);

/// The tightest axis-aligned rectangle. An empty mask stays empty.
cv::Mat rectangle(const cv::Mat& mask);

/// Half of the time the rectangle, and otherwise the mask joined with a random one.
cv::Mat reshape(const cv::Mat& mask, const std::string& preset, Random random);

/// The mask at another size. A pixel is in the hole if the hole touches it at all.
cv::Mat resize(const cv::Mat& mask, cv::Size size);

}  // namespace mcr::masks
