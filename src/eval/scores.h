#pragma once

#include <opencv2/core.hpp>

// Scores of a result against the truth. Both are 8-bit pictures of one size.
namespace mcr::eval {

/// A score's mean over the picture, and over its hole; NaN where there is nothing to take the mean of.
struct Score {
  double whole = NAN;
  double hole = NAN;
};

/// The root of the mean squared difference, out of 255, over the pixels of `mask`, or over all if there is none.
double rms_difference(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& mask = {});

/// The same in dB. Equal pictures score 100.
double psnr(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& mask = {});

constexpr int kSsimWindow = 11;

/// Wang's SSIM: a Gaussian window with sigma 1.5, without the border, as a mean over the channels. The hole's is the
/// mean over the windows that are centred in it.
Score ssim(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& hole = {});

}  // namespace mcr::eval
