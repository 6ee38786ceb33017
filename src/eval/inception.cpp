// Inception v3 as the TensorFlow graph of 2015 has it, which differs from torchvision's in its pools.
#include "eval/embedder.h"
#include "nn/weights.h"
#include "ops/products.h"

namespace mcr::eval {
namespace {

constexpr int64_t kSide = 299;

using Layer = std::function<Tensor(const Tensor&)>;

Layer chain(std::vector<Layer> layers) {
  return [layers = std::move(layers)](Tensor x) {
    for (const Layer& layer : layers) x = layer(x);
    return x;
  };
}

/// Branches that read the same input, with their channels joined.
Layer fork(std::vector<Layer> branches) {
  return [branches = std::move(branches)](const Tensor& x) {
    std::vector<Tensor> parts;
    parts.reserve(branches.size());
    for (const Layer& branch : branches) parts.push_back(branch(x));
    return at::cat(parts, -1);
  };
}

Tensor shrinking_pool(const Tensor& x) { return to_nhwc(at::max_pool2d(to_nchw(x), 3, 2)); }
Tensor max_pool(const Tensor& x) { return to_nhwc(at::max_pool2d(to_nchw(x), 3, 1, 1)); }
Tensor mean_pool(const Tensor& x) {
  return to_nhwc(at::avg_pool2d(to_nchw(x), 3, 1, 1, false, /*count_include_pad=*/false));
}

struct Kernel {
  int64_t height = 1;
  int64_t width = 1;
  bool padded = true;
  int64_t stride = 1;
};

constexpr Kernel kSquare{3, 3};
constexpr Kernel kUnpadded{3, 3, false};
constexpr Kernel kShrinking{3, 3, false, 2};
constexpr Kernel kAcross{1, 7};
constexpr Kernel kDown{7, 1};

/// A convolution with its batch norm folded in, and ReLU.
Layer conv(const nn::Weights& weights, int64_t in, int64_t out, Kernel kernel = {}) {
  const auto norm = [&](const char* name) { return (weights / "bn").get(name, {out}, {}); };
  const Tensor scale = norm("weight") * (norm("running_var") + 1e-3).rsqrt();
  const Tensor bias = norm("bias") - norm("running_mean") * scale;
  const Tensor weight = weights.get("conv.weight", {out, in, kernel.height, kernel.width}, {});
  weight.mul_(scale.view({-1, 1, 1, 1}));
  const std::array<int64_t, 2> padding{kernel.padded ? kernel.height / 2 : 0, kernel.padded ? kernel.width / 2 : 0};
  return [=](const Tensor& x) {
    if (kernel.height == kernel.width) return ops::conv2d(x, weight, bias, {kernel.stride, padding[0]}).relu_();
    return to_nhwc(at::conv2d(to_nchw(x), weight, bias, kernel.stride, padding)).relu_();
  };
}

struct Step {
  int64_t out;
  Kernel kernel;
};

/// Convolutions in a row, named NAME_1, NAME_2 and so on.
Layer branch(const nn::Weights& weights, const char* name, int64_t in, const std::vector<Step>& steps) {
  std::vector<Layer> layers;
  for (const auto& [out, kernel] : steps) {
    layers.push_back(conv(weights / fmt::format("{}_{}", name, layers.size() + 1), in, out, kernel));
    in = out;
  }
  return chain(layers);
}

Layer block_35(const nn::Weights& weights, int64_t in, int64_t pooled) {
  return fork({conv(weights / "branch1x1", in, 64), branch(weights, "branch5x5", in, {{48}, {64, {5, 5}}}),
               branch(weights, "branch3x3dbl", in, {{64}, {96, kSquare}, {96, kSquare}}),
               chain({mean_pool, conv(weights / "branch_pool", in, pooled)})});
}

Layer shrink_to_17(const nn::Weights& weights) {
  return fork({conv(weights / "branch3x3", 288, 384, kShrinking),
               branch(weights, "branch3x3dbl", 288, {{64}, {96, kSquare}, {96, kShrinking}}), shrinking_pool});
}

Layer block_17(const nn::Weights& weights, int64_t inner) {
  return fork({conv(weights / "branch1x1", 768, 192),
               branch(weights, "branch7x7", 768, {{inner}, {inner, kAcross}, {192, kDown}}),
               branch(weights, "branch7x7dbl", 768,
                      {{inner}, {inner, kDown}, {inner, kAcross}, {inner, kDown}, {192, kAcross}}),
               chain({mean_pool, conv(weights / "branch_pool", 768, 192)})});
}

Layer shrink_to_8(const nn::Weights& weights) {
  return fork({branch(weights, "branch3x3", 768, {{192}, {320, kShrinking}}),
               branch(weights, "branch7x7x3", 768, {{192}, {192, kAcross}, {192, kDown}, {192, kShrinking}}),
               shrinking_pool});
}

Layer block_8(const nn::Weights& weights, int64_t in, const Layer& pool) {
  const auto both_ways = [&](const std::string& name) {
    return fork({conv(weights / (name + "a"), 384, 384, {1, 3}), conv(weights / (name + "b"), 384, 384, {3, 1})});
  };
  return fork({conv(weights / "branch1x1", in, 320),
               chain({branch(weights, "branch3x3", in, {{384}}), both_ways("branch3x3_2")}),
               chain({branch(weights, "branch3x3dbl", in, {{448}, {384, kSquare}}), both_ways("branch3x3dbl_3")}),
               chain({pool, conv(weights / "branch_pool", in, 192)})});
}

}  // namespace

Embedder inception_embedder(const nn::Component& component, const Compute& compute) {
  const nn::Weights weights(component.source, compute);
  const Layer network = chain({
      conv(weights / "Conv2d_1a_3x3", 3, 32, kShrinking),
      conv(weights / "Conv2d_2a_3x3", 32, 32, kUnpadded),
      conv(weights / "Conv2d_2b_3x3", 32, 64, kSquare),
      shrinking_pool,
      conv(weights / "Conv2d_3b_1x1", 64, 80),
      conv(weights / "Conv2d_4a_3x3", 80, 192, kUnpadded),
      shrinking_pool,
      block_35(weights / "Mixed_5b", 192, 32),
      block_35(weights / "Mixed_5c", 256, 64),
      block_35(weights / "Mixed_5d", 288, 64),
      shrink_to_17(weights / "Mixed_6a"),
      block_17(weights / "Mixed_6b", 128),
      block_17(weights / "Mixed_6c", 160),
      block_17(weights / "Mixed_6d", 160),
      block_17(weights / "Mixed_6e", 192),
      shrink_to_8(weights / "Mixed_7a"),
      block_8(weights / "Mixed_7b", 1280, mean_pool),
      block_8(weights / "Mixed_7c", 2048, max_pool),
  });
  return [=](const std::vector<cv::Mat>& pictures) {
    std::vector<Tensor> resized;
    resized.reserve(pictures.size());
    for (const cv::Mat& rgb : pictures)
      resized.push_back(
          to_nhwc(at::upsample_bilinear2d(to_nchw(compute.cast(to_tensor({rgb}))), {kSide, kSide}, false)));
    return network(at::cat(resized) / 127.5 - 1).mean({1, 2});
  };
}

}  // namespace mcr::eval
