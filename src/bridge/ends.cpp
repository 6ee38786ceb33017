#include "bridge/ends.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "masks/smooth_fill.h"

namespace mcr::bridge {
namespace {

/// Moves the hole towards the solution of Laplace's equation, by over-relaxation. Narrow holes reach it.
void relax(cv::Mat_<cv::Vec3f> picture, const cv::Mat& hole) {
  constexpr int kSweeps = 24;
  constexpr float kOvershoot = 1.7F;
  std::vector<cv::Point> points;
  cv::findNonZero(hole, points);
  // Like a chessboard's colours, so that no pixel waits for the one before it.
  std::ranges::stable_partition(points, [](cv::Point point) { return (point.x + point.y) % 2 == 0; });
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (const auto [x, y] : points) {
      const cv::Vec3f around = picture(std::max(y - 1, 0), x) + picture(std::min(y + 1, picture.rows - 1), x) +
                               picture(y, std::max(x - 1, 0)) + picture(y, std::min(x + 1, picture.cols - 1));
      picture(y, x) += kOvershoot * (0.25F * around - picture(y, x));
    }
  }
}

}  // namespace

cv::Mat masked(const cv::Mat& rgb, const cv::Mat& hole, Fill fill) {
  cv::Mat result = rgb.clone();
  result.setTo(fill == Fill::White ? 1 : 0, hole);
  if (fill == Fill::Smooth) {
    masks::fill_smoothly(result, hole);
    relax(result, hole);
  }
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
