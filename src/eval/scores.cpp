#include "eval/scores.h"

#include <opencv2/imgproc.hpp>

namespace mcr::eval {

double psnr(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& mask) {
  const size_t values = (mask.empty() ? truth.total() : cv::countNonZero(mask)) * truth.channels();
  const double error = cv::norm(result, truth, cv::NORM_L2SQR, mask) / static_cast<double>(values);
  return std::min(10 * std::log10(255 * 255 / error), 100.0);
}

double ssim(const cv::Mat& result, const cv::Mat& truth) {
  constexpr int kTaps = 11;
  if (std::min(truth.rows, truth.cols) < kTaps) return NAN;
  const auto local_mean = [&](const cv::Mat& values) {
    cv::Mat blurred;
    cv::GaussianBlur(values, blurred, {kTaps, kTaps}, 1.5);
    return blurred(cv::Rect(kTaps / 2, kTaps / 2, truth.cols - kTaps + 1, truth.rows - kTaps + 1)).reshape(1);
  };
  cv::Mat x;
  cv::Mat y;
  result.convertTo(x, CV_64F, 1.0 / 255);
  truth.convertTo(y, CV_64F, 1.0 / 255);
  const cv::Mat mean_x = local_mean(x);
  const cv::Mat mean_y = local_mean(y);
  const cv::Mat product = mean_x.mul(mean_y);
  const cv::Mat squares = mean_x.mul(mean_x) + mean_y.mul(mean_y);
  const cv::Mat brightness = (2 * product + 1e-4) / (squares + 1e-4);
  const cv::Mat structure =
      (2 * (local_mean(x.mul(y)) - product) + 9e-4) / (local_mean(x.mul(x) + y.mul(y)) - squares + 9e-4);
  return cv::mean(brightness.mul(structure))[0];
}

}  // namespace mcr::eval
