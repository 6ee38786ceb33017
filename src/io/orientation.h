#pragma once

#include <array>
#include <opencv2/core.hpp>

// EXIF's orientations, 1 to 8.
namespace mcr::io {

inline bool swaps_sides(int orientation) { return orientation > 4; }

/// Stored pixels as they are displayed.
inline cv::Mat to_upright(const cv::Mat& stored, int orientation) {
  cv::Mat turned = swaps_sides(orientation) ? stored.t() : stored;
  const int mirror = (orientation - 1) % 4;  // none, left and right, both, top and bottom
  if (mirror == 0) return turned;
  cv::Mat upright = swaps_sides(orientation) ? turned : cv::Mat();
  cv::flip(turned, upright, std::array{1, -1, 0}[mirror - 1]);
  return upright;
}

inline cv::Mat to_stored(const cv::Mat& upright, int orientation) {
  // The two quarter turns undo each other, and the rest undo themselves.
  return to_upright(upright, orientation == 6 || orientation == 8 ? 14 - orientation : orientation);
}

}  // namespace mcr::io
