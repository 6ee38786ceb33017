#include "data/holes.h"

#include <opencv2/geometry/2d.hpp>

#include "masks/perturb.h"

namespace mcr::data {
namespace {

constexpr int kTries = 8;
constexpr double kCrowded = 0.8;

cv::Mat moved(const cv::Mat& object, cv::Rect box, Random random) {
  cv::Mat result = cv::Mat::zeros(object.size(), CV_8U);
  const cv::Point corner{random.between(0, object.cols - box.width), random.between(0, object.rows - box.height)};
  object(box).copyTo(result(cv::Rect(corner, box.size())));
  return result;
}

}  // namespace

cv::Mat hole_beside(const cv::Mat& object, const cv::Mat& all, const std::string& preset, Random random) {
  const cv::Rect box = cv::boundingRect(object);
  const bool crowded = cv::countNonZero(all) > kCrowded * static_cast<double>(all.total());
  const cv::Mat background = ~masks::dilate(crowded ? object : all, std::max(1, object.cols / 128));
  bool use_shape = !box.empty() && random.chance(0.5);
  cv::Mat hole;
  for (int attempt = 0; attempt < 2 * kTries; ++attempt) {
    use_shape = use_shape && attempt < kTries;
    const cv::Mat whole = use_shape ? moved(object, box, random.fork(attempt))
                                    : masks::random_mask(object.size(), preset, random.fork(attempt));
    hole = whole & background;
    if (2 * cv::countNonZero(hole) > (use_shape ? cv::countNonZero(whole) : 0)) break;
  }
  return hole;
}

}  // namespace mcr::data
