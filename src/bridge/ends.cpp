#include "bridge/ends.h"

#include <opencv2/imgproc.hpp>

#include "masks/smooth_fill.h"

namespace mcr::bridge {

cv::Mat masked(const cv::Mat& rgb, const cv::Mat& hole, Fill fill) {
  cv::Mat result = rgb.clone();
  result.setTo(fill == Fill::White ? 1 : 0, hole);
  if (fill == Fill::Smooth) masks::fill_smoothly(result, hole);
  return result;
}

cv::Mat gray(const cv::Mat& rgb) {
  cv::Mat result;
  cv::transform(rgb, result, cv::Matx13f(0.2125F, 0.7154F, 0.0721F));
  return result;
}

cv::Mat known_edges(const cv::Mat& rgb, const cv::Mat& hole) {
  constexpr double kScale = 4096;  // Canny takes its gradients as 16-bit integers
  const auto blurred = [&](cv::Mat values) {
    values.setTo(0, hole);
    cv::GaussianBlur(values, values, {17, 17}, 2, 2, cv::BORDER_CONSTANT);
    return values;
  };
  // A mean of the known pixels alone, so that the hole's border is no step.
  const cv::Mat smooth = blurred(gray(rgb)) / (blurred(cv::Mat::ones(hole.size(), CV_32F)) + 1e-7);
  const auto gradient = [&](int dx, int dy) {
    cv::Mat values;
    cv::Sobel(smooth, values, CV_32F, dx, dy, 3, 1, 0, cv::BORDER_REFLECT);
    values.convertTo(values, CV_16S, kScale);
    return values.setTo(0, hole);
  };
  cv::Mat edges;
  cv::Canny(gradient(1, 0), gradient(0, 1), edges, 0.1 * kScale, 0.2 * kScale, true);
  cv::Mat inside;
  cv::erode(~hole, inside, {}, {-1, -1}, 1, cv::BORDER_CONSTANT, 0);
  cv::Mat(edges & inside).convertTo(edges, CV_32F, 1.0 / 255);
  return edges;
}

}  // namespace mcr::bridge
