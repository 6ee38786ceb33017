#include "eval/scores.h"

#include <opencv2/imgproc.hpp>
#include <ranges>
#include <span>

namespace mcr::eval {
namespace {

constexpr int kBorder = kSsimWindow / 2;
constexpr int kStripRows = 96;  // at a time, to bound the memory

/// The SSIM of each window that fits in the pictures, for each channel.
cv::Mat ssim_map(const cv::Mat& result, const cv::Mat& truth) {
  const auto local_mean = [&](const cv::Mat& values) {
    cv::Mat blurred;
    cv::GaussianBlur(values, blurred, {kSsimWindow, kSsimWindow}, 1.5);
    return blurred(cv::Rect(kBorder, kBorder, truth.cols - 2 * kBorder, truth.rows - 2 * kBorder));
  };
  cv::Mat x;
  cv::Mat y;
  result.convertTo(x, CV_64F, 1.0 / 255);
  truth.convertTo(y, CV_64F, 1.0 / 255);
  const cv::Mat mean_x = local_mean(x);
  const cv::Mat mean_y = local_mean(y);
  const cv::Mat mean_squares = local_mean(x.mul(x) + y.mul(y));
  cv::Mat map = local_mean(x.mul(y));
  for (int row = 0; row < map.rows; ++row) {
    const auto in_row = [&](const cv::Mat& values) { return values.ptr<double>(row); };
    const std::array rows{in_row(mean_x), in_row(mean_y), in_row(mean_squares)};
    for (const auto [i, value] :
         std::views::enumerate(std::span(map.ptr<double>(row), map.cols * map.elemSize() / 8))) {
      const double product = rows[0][i] * rows[1][i];
      const double squares = rows[0][i] * rows[0][i] + rows[1][i] * rows[1][i];
      value =
          (2 * product + 1e-4) * (2 * (value - product) + 9e-4) / ((squares + 1e-4) * (rows[2][i] - squares + 9e-4));
    }
  }
  return map;
}

/// A mean over pixels and channels, gathered in parts.
struct Mean {
  void add(const cv::Mat& map, const cv::Mat& mask = {}) {
    const double pixels = mask.empty() ? static_cast<double>(map.total()) : cv::countNonZero(mask);
    sum += cv::sum(cv::mean(map, mask))[0] * pixels;
    count += pixels * map.channels();
  }

  double sum = 0;
  double count = 0;
};

}  // namespace

double rms_difference(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& mask) {
  const size_t values = (mask.empty() ? truth.total() : cv::countNonZero(mask)) * truth.channels();
  return std::sqrt(cv::norm(result, truth, cv::NORM_L2SQR, mask) / static_cast<double>(values));
}

double psnr(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& mask) {
  return std::min(20 * std::log10(255 / rms_difference(result, truth, mask)), 100.0);
}

Score ssim(const cv::Mat& result, const cv::Mat& truth, const cv::Mat& hole) {
  if (std::min(truth.rows, truth.cols) < kSsimWindow) return {};
  Mean whole;
  Mean inside;
  for (int top = 0; top + 2 * kBorder < truth.rows; top += kStripRows) {
    const cv::Range rows(top, std::min(top + kStripRows + 2 * kBorder, truth.rows));
    const cv::Mat map = ssim_map(result.rowRange(rows), truth.rowRange(rows));
    whole.add(map);
    if (!hole.empty()) inside.add(map, hole(cv::Rect({kBorder, top + kBorder}, map.size())));
  }
  return {whole.sum / whole.count, inside.sum / inside.count};
}

}  // namespace mcr::eval
