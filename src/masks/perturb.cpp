#include "masks/perturb.h"

#include <opencv2/geometry/2d.hpp>
#include <opencv2/imgproc.hpp>

namespace mcr::masks {
namespace {

/// Each row of the result joins the rows of the mask that it overlaps.
cv::Mat pool_rows(const cv::Mat& mask, int rows) {
  cv::Mat result = cv::Mat::zeros(rows, mask.cols, CV_8U);
  for (int row = 0; row < rows; ++row) {
    cv::Mat joined = result.row(row);
    const auto first = static_cast<int>(int64_t{row} * mask.rows / rows);
    for (int i = first; int64_t{i} * rows < int64_t{row + 1} * mask.rows; ++i) joined |= mask.row(i);
  }
  return result;
}

}  // namespace

cv::Mat dilate(const cv::Mat& mask, int radius) {
  cv::Mat result = cv::Mat::zeros(mask.size(), CV_8U);
  const cv::Rect box = cv::boundingRect(mask);
  if (box.empty()) return result;
  radius = std::min(radius, std::max(mask.rows, mask.cols));
  const cv::Size square(2 * radius + 1, 2 * radius + 1);
  const cv::Rect reach =
      cv::Rect(box.tl() - cv::Point(radius, radius), box.br() + cv::Point(radius, radius)) & cv::Rect({}, mask.size());
  // Running sums take the same time at any radius, unlike cv::dilate.
  cv::Mat sums;
  cv::boxFilter(mask(reach) & 1, sums, CV_32F, square, {-1, -1}, false, cv::BORDER_CONSTANT);
  result(reach).setTo(255, sums > 0);
  return result;
}

cv::Mat rectangle(const cv::Mat& mask) {
  cv::Mat result = cv::Mat::zeros(mask.size(), CV_8U);
  cv::rectangle(result, cv::boundingRect(mask), 255, cv::FILLED);
  return result;
}

cv::Mat reshape(const cv::Mat& mask, const std::string& preset, Random random) {
  return random.chance(0.5) ? rectangle(mask) : mask | random_mask(mask.size(), preset, random.fork("mask"));
}

cv::Mat resize(const cv::Mat& mask, cv::Size size) {
  if (mask.size() == size) return mask.clone();
  return pool_rows(pool_rows(mask, size.height).t(), size.width).t();
}

}  // namespace mcr::masks
