#include "eval/lpips.h"

#include "ops/products.h"

namespace mcr::eval {

Lpips::Lpips(const nn::Weights& weights) : compute_(weights.compute()) {
  struct Shape {
    size_t index;
    int64_t channels, kernel, stride, padding;
    bool pools_first;
  };
  int64_t in = 3;
  for (const Shape& shape : {Shape{0, 64, 11, 4, 2, false}, Shape{3, 192, 5, 1, 2, true}, Shape{6, 384, 3, 1, 1, true},
                             Shape{8, 256, 3, 1, 1, false}, Shape{10, 256, 3, 1, 1, false}}) {
    const nn::Weights conv = weights / "features" / shape.index;
    const std::string head = fmt::format("lin{}.model.1.weight", layers_.size());
    layers_.emplace_back(shape.pools_first, shape.stride, shape.padding,
                         conv.get("weight", {shape.channels, in, shape.kernel, shape.kernel}, {}),
                         conv.get("bias", {shape.channels}, {}),
                         weights.get(head, {1, shape.channels, 1, 1}, {}).flatten());
    in = shape.channels;
  }
}

std::vector<Tensor> Lpips::features(const cv::Mat& rgb) const {
  Tensor x = compute_.cast(to_tensor({rgb})).div_(127.5);
  x.sub_(compute_.cast(1 - at::tensor({0.030, 0.088, 0.188}))).div_(compute_.cast(at::tensor({0.458, 0.448, 0.450})));
  std::vector<Tensor> all;
  for (const Layer& layer : layers_) {
    if (layer.pools_first) x = to_nhwc(at::max_pool2d(to_nchw(x), 3, 2)).contiguous();
    x = ops::conv2d(x, layer.weight, layer.bias, {layer.stride, layer.padding}).relu_();
    all.push_back(x / (at::linalg_vector_norm(x, 2, -1, true) + 1e-10));
  }
  return all;
}

std::vector<Score> Lpips::operator()(const std::vector<cv::Mat>& results, const cv::Mat& truth,
                                     const cv::Mat& hole) const {
  const std::vector<Tensor> expected = features(truth);
  // What each place of each layer counts for in the hole's mean of the enlarged map: the transpose of the enlargement.
  std::vector<Tensor> shares(layers_.size());
  if (!hole.empty()) {
    Tensor inside = compute_.cast(to_tensor({hole}) != 0).view({1, 1, hole.rows, hole.cols});
    inside /= cv::countNonZero(hole);
    for (const auto [share, map] : std::views::zip(shares, expected))
      share = at::upsample_bilinear2d_backward(inside, {hole.rows, hole.cols}, {1, 1, map.size(1), map.size(2)}, false);
  }
  std::vector<Score> scores;
  for (const cv::Mat& result : results) {
    Score& score = scores.emplace_back(0, hole.empty() ? NAN : 0);
    const std::vector<Tensor> actual = features(result);
    for (size_t i = 0; i < layers_.size(); ++i) {
      const Tensor map = actual[i].sub_(expected[i]).square_().matmul(layers_[i].head);
      score.whole += map.mean().item<double>();
      if (!hole.empty()) score.hole += (map * shares[i]).sum().item<double>();
    }
  }
  return scores;
}

}  // namespace mcr::eval
