#pragma once

#include <functional>
#include <opencv2/core.hpp>

#include "core/error.h"
#include "core/random.h"

namespace mcr::removal {

/// A model, as the photo pipeline sees it.
struct Engine {
  int size = 0;      ///< it works on pictures with about the area of a square of this side,
  int multiple = 1;  ///< whose sides are multiples of this
  /// Gives a picture like `image` (float32 RGB in [0, 1]), with the hole painted.
  std::function<cv::Mat(const cv::Mat& image, const cv::Mat& hole, Random random)> paint;
  bool enlarges = true;  ///< otherwise it takes a smaller window as it is
};

/// Refuses a working size that is out of range.
inline int checked_size(int64_t size, int64_t smallest) {
  constexpr int kLargest = 4096;
  if (size < smallest || size > kLargest) refuse("the size must be from {} to {}, not {}", smallest, kLargest, size);
  return static_cast<int>(size);
}

}  // namespace mcr::removal
