#pragma once

#include "nn/weights.h"
#include "ops/attention.h"
#include "ops/fp8.h"
#include "ops/products.h"

// Plain structs that hold tensors. Field names are the checkpoint's keys.
namespace mcr::nn {

struct Linear {
  Linear() = default;
  Linear(const Weights& weights, int64_t in, int64_t out, bool has_bias = true)
      : Linear(weights, {""}, in, out, has_bias) {}
  /// Several layers that read the same input, as one product. `prefixes` are such as "to_q.".
  Linear(const Weights& weights, const std::vector<std::string>& prefixes, int64_t in, int64_t out, bool has_bias);

  Tensor operator()(const Tensor& x) const { return ops::linear(x, weight, bias); }

  Tensor weight;
  Tensor bias;
};

/// A linear layer that reads a LayerNorm, in fp8 if that is asked for and the layer is frozen.
struct NormedLinear {
  NormedLinear() = default;
  NormedLinear(const Weights& weights, const std::vector<std::string>& prefixes, int64_t in, int64_t out,
               bool has_bias);

  Tensor operator()(const ops::Normed& x) const { return fp8 ? (*fp8)(x, exact.bias) : exact(x.normed); }

  Linear exact;
  std::optional<ops::Fp8Weight> fp8;
};

struct ConvSettings {
  int64_t kernel = 3;
  int64_t stride = 1;
  bool padded = true;
  bool has_bias = true;
  bool starts_at_zero = false;
};

struct Conv2d {
  Conv2d() = default;
  Conv2d(const Weights& weights, int64_t in, int64_t out, const ConvSettings& settings = {});

  /// `residual`, if defined, is added to the result.
  Tensor operator()(const Tensor& x, const Tensor& residual = {}) const {
    return ops::conv2d(x, weight, bias, options, residual);
  }
  /// For a caller that folds the bias into what follows.
  Tensor without_bias(const Tensor& x) const { return ops::conv2d(x, weight, {}, options); }

  ops::ConvOptions options;
  Tensor weight;
  Tensor bias;
};

struct GroupNorm {
  GroupNorm() = default;
  GroupNorm(const Weights& weights, int64_t channels, const ops::GroupNormOptions& options);

  /// Normalises x + shift. shift: [C], [B, C] or undefined.
  Tensor operator()(const Tensor& x, const Tensor& shift = {}) const {
    return ops::kernels_for(x).group_norm(x, shift, weight, bias, options);
  }

  ops::GroupNormOptions options;
  Tensor weight;
  Tensor bias;
};

struct LayerNorm {
  LayerNorm() = default;
  LayerNorm(const Weights& weights, int64_t channels, double eps = 1e-5);

  /// x + update, and its norm. `update` may be undefined.
  ops::Normed operator()(const Tensor& x, const Tensor& update, bool also_fp8 = false) const {
    return ops::kernels_for(x).add_layer_norm(x, update, weight, bias, eps, also_fp8);
  }

  double eps = 0;
  Tensor weight;
  Tensor bias;
};

/// Attention from q, k and v, which are joined on the last dimension.
Tensor self_attention(const Tensor& qkv, int64_t heads, bool causal = false);

}  // namespace mcr::nn
