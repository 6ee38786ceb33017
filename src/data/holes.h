#pragma once

#include "masks/random_mask.h"

namespace mcr::data {

/// A hole that keeps clear of the objects, so that what lies under it is background: half of the time one object's
/// shape moved elsewhere, and otherwise a random mask. If `all` objects leave little room, it avoids only that one.
/// It is empty only if that one leaves none.
cv::Mat hole_beside(const cv::Mat& object, const cv::Mat& all, const std::string& preset, Random random);

}  // namespace mcr::data
