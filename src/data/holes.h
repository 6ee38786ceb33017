#pragma once

#include "masks/random_mask.h"

namespace mcr::data {

/// A hole that keeps clear of the object, so that what lies under it is background: half of the time the object's own
/// shape moved elsewhere, and otherwise a random mask. It is empty only if the object leaves no room.
cv::Mat hole_beside(const cv::Mat& object, const std::string& preset, Random random);

}  // namespace mcr::data
