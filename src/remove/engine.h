#pragma once

#include <functional>
#include <opencv2/core.hpp>

#include "core/canvas.h"
#include "core/device.h"
#include "core/error.h"

namespace mcr::removal {

/// A model, as the photo pipeline sees it.
struct Engine {
  int size = 0;      ///< it works on pictures with about the area of a square of this side,
  int multiple = 1;  ///< whose sides are multiples of this
  /// Gives pictures like the images, with their holes painted.
  std::function<std::vector<cv::Mat>(Canvases canvases)> paint;
  bool enlarges = true;  ///< otherwise it takes a smaller window as it is
  int batch = 1;         ///< the most canvases that it should get at once
};

/// How many windows of this size keep the device busy, once the model is loaded.
inline int batch_for(int size, at::Device device) {
  const int pixels = !device.is_cuda() ? 1 << 16 : free_memory(device) > int64_t{12} << 30 ? 1 << 22 : 1 << 20;
  return std::clamp(pixels / (size * size), 1, 16);
}

/// Refuses a working size that is out of range.
inline int checked_size(int64_t size, int64_t smallest) {
  constexpr int kLargest = 4096;
  if (size < smallest || size > kLargest) refuse("the size must be from {} to {}, not {}", smallest, kLargest, size);
  return static_cast<int>(size);
}

}  // namespace mcr::removal
