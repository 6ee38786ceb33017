#pragma once

#include <opencv2/core.hpp>

// The two ends of each bridge. Pictures are float32 in [0, 1]. An end at T never reads the pixels in the hole.
namespace mcr::bridge {

/// What the hole holds in the masked picture.
enum class Fill : uint8_t { Smooth, White, Black };

/// The texture bridge's x_T.
cv::Mat masked(const cv::Mat& rgb, const cv::Mat& hole, Fill fill);

/// The structure bridge's y_0.
cv::Mat gray(const cv::Mat& rgb);

/// The structure bridge's y_T: 1 on Canny's edges (sigma 2, thresholds 0.1 and 0.2) and 0 elsewhere. There are none in
/// the hole or along its border.
cv::Mat known_edges(const cv::Mat& rgb, const cv::Mat& hole);

}  // namespace mcr::bridge
