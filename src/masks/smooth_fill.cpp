#include "masks/smooth_fill.h"

#include <opencv2/geometry/2d.hpp>
#include <opencv2/imgproc.hpp>

namespace mcr::masks {
namespace {

constexpr double kTrust = 4;  // a cell that is a quarter known needs nothing from the coarser levels
constexpr int kMargin = 8;

/// Pull-push on a pyramid. `sum` is one channel times `weight`.
cv::Mat interpolate(const cv::Mat& sum, const cv::Mat& weight) {
  if (sum.total() == 1) return {1, 1, CV_32F, weight.at<float>(0) > 0 ? sum.at<float>(0) / weight.at<float>(0) : 0.5};
  cv::Mat coarse_sum;
  cv::Mat coarse_weight;
  cv::pyrDown(sum, coarse_sum, {}, cv::BORDER_REPLICATE);
  cv::pyrDown(weight, coarse_weight, {}, cv::BORDER_REPLICATE);
  cv::Mat guess;
  cv::pyrUp(interpolate(coarse_sum, coarse_weight), guess, sum.size());
  return guess + (sum - guess.mul(weight)) / cv::max(weight, 1 / kTrust);
}

}  // namespace

void fill_smoothly(cv::Mat& picture, const cv::Mat& hole) {
  const cv::Rect box = cv::boundingRect(hole);
  if (box.empty()) return;
  const cv::Point margin(kMargin, kMargin);
  const cv::Rect near = cv::Rect(box.tl() - margin, box.br() + margin) & cv::Rect({}, hole.size());
  cv::Mat region = picture(near);
  region.setTo(0, hole(near));
  cv::Mat weight = cv::Mat::ones(near.size(), CV_32F);
  weight.setTo(0, hole(near));
  std::vector<cv::Mat> channels;
  cv::split(region, channels);
  for (cv::Mat& channel : channels) interpolate(channel, weight).copyTo(channel, hole(near));
  cv::merge(channels, region);
}

}  // namespace mcr::masks
