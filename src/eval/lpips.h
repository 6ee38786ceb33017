#pragma once

#include "eval/scores.h"
#include "nn/weights.h"

namespace mcr::eval {

/// LPIPS 0.1 on AlexNet.
class Lpips {
 public:
  static constexpr int kMinSide = 31;

  /// The trunk has torchvision's names, and the heads those of the `lpips` package.
  explicit Lpips(const nn::Weights& weights);

  /// Each result's distance from the truth; all are 8-bit RGB of one size. The hole's is the mean over it of the
  /// package's spatial map. `hole` may be absent.
  std::vector<Score> operator()(const std::vector<cv::Mat>& results, const cv::Mat& truth, const cv::Mat& hole) const;

 private:
  struct Layer {
    bool pools_first;
    int64_t stride, padding;
    Tensor weight, bias, head;
  };

  /// Each layer's features, of unit length at each place.
  std::vector<Tensor> features(const cv::Mat& rgb) const;

  Compute compute_;
  std::vector<Layer> layers_;
};

}  // namespace mcr::eval
