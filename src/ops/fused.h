#pragma once

#include "core/tensor.h"

// The operations that have a kernel of our own on some device. All are differentiable, and channels are the last
// dimension.
namespace mcr::ops {

struct GroupNormOptions {
  int64_t groups = 32;
  double eps = 1e-5;
  bool silu = false;
};

struct Normed {
  Tensor sum;
  Tensor normed;
  Tensor fp8;  ///< `normed` once more, in e4m3 and without a gradient, if that was asked for
};

/// One implementation of every operation.
struct Kernels {
  /// GroupNorm of x + shift, then SiLU if asked. x: [B, H, W, C]; shift: [C], [B, C] or undefined.
  Tensor (*group_norm)(const Tensor& x, const Tensor& shift, const Tensor& weight, const Tensor& bias,
                       const GroupNormOptions& options);
  /// The first half of the channels times GELU of the second half.
  Tensor (*geglu)(const Tensor& x);
  /// x + update, and its LayerNorm. `update` may be undefined.
  Normed (*add_layer_norm)(const Tensor& x, const Tensor& update, const Tensor& weight, const Tensor& bias, double eps,
                           bool fp8);
  /// x + bias + residual. bias: [C]; `residual` has the shape of x, or is undefined.
  Tensor (*add_bias)(const Tensor& x, const Tensor& bias, const Tensor& residual);
  /// A 3x3 convolution of stride 1 and padding 1, without bias. x: [B, H, W, in]; weight: [out, in, 3, 3].
  Tensor (*convolve)(const Tensor& x, const Tensor& weight);
};

/// The plain twins, written in LibTorch's operations. They run on every device.
const Kernels& plain_kernels();

/// Our float32 kernels for the CPU.
const Kernels& cpu_kernels();

/// Our CUDA kernels, or null in a build without them.
const Kernels* cuda_kernels();

/// The implementation for this tensor's device and type: the plain one, unless `enable` has chosen another.
const Kernels& kernels_for(const Tensor& x);
void enable(const Kernels& kernels, at::Device device, at::ScalarType dtype);

}  // namespace mcr::ops
