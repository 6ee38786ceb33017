#pragma once

#include <opencv2/core.hpp>
#include <vector>

namespace mcr::removal {

/// A group of holes, and the part of the photo that the model sees while it fills them.
struct Window {
  cv::Rect holes;
  cv::Rect context;
};

/// Windows that cover the mask. Each is twice as wide and high as its holes, and at least `size`, where the photo
/// allows. Holes share a window if that loses no resolution.
std::vector<Window> find_windows(const cv::Mat& mask, int size);

/// For each window, the first round in which it can be filled, if it is to see what it would see in its turn.
/// Filling one changes its holes, and `reach` pixels around them.
std::vector<size_t> rounds_of(const std::vector<Window>& windows, int reach);

/// The window's shape with about the area of a square of side `size`, in multiples of `multiple`.
cv::Size working_size(cv::Size window, int size, int multiple);

}  // namespace mcr::removal
