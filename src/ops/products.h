#pragma once

#include "core/tensor.h"

// Matrix products and convolutions, each through the fastest library for its device.
namespace mcr::ops {

/// x: [..., in]; weight: [out, in]; `bias` may be undefined.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// a times b in float32 on the CPU, where either may be transposed. It is not differentiable.
Tensor cpu_product(const Tensor& a, const Tensor& b);

struct ConvOptions {
  int64_t stride = 1;
  int64_t padding = 1;
};

/// x: [B, H, W, in]; weight: [out, in, k, k]; `bias` and `residual` (added to the result) may be undefined.
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, const ConvOptions& options,
              const Tensor& residual = {});

/// The weight in the form that `linear` reads fastest. No gradient can pass through the product after this.
/// Convolutions have no such form: oneDNN's depends on the picture's size, and converts slowly to another size's.
Tensor pack_linear(const Tensor& weight);

/// Nearest-neighbour enlargement of [B, H, W, C].
Tensor upsample(const Tensor& x, int64_t height, int64_t width);

}  // namespace mcr::ops
