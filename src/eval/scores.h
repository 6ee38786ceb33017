#pragma once

#include <opencv2/core.hpp>

// Scores of a result against the truth. Both are 8-bit pictures of one size.
namespace mcr::eval {

/// In dB, over the pixels of `mask`, or over all if it is empty. Equal pictures score 100.
double psnr(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& mask = {});

/// Wang's SSIM: an 11-tap Gaussian window with sigma 1.5, without the border, as a mean over the channels.
/// NaN for pictures smaller than the window.
double ssim(const cv::Mat& result, const cv::Mat& truth);

}  // namespace mcr::eval
