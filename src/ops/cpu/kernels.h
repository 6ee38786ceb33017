#pragma once

#include "ops/fused.h"

// Our own float32 operations for the CPU.
namespace mcr::ops::cpu {

/// Whether this processor has AVX2.
bool loops_can_run();

/// As `Kernels::group_norm`, in two passes over the channels-last input, forward and backward.
Tensor group_norm(const Tensor& x, const Tensor& shift, const Tensor& weight, const Tensor& bias,
                  const GroupNormOptions& options);

/// Whether `convolve` can take this 3x3 convolution of stride 1 and padding 1, and is faster than oneDNN's.
bool convolves_faster(const Tensor& x, const Tensor& weight);

/// That convolution, without bias, by Winograd's method, which needs a quarter of the multiplications.
Tensor convolve(const Tensor& x, const Tensor& weight);

}  // namespace mcr::ops::cpu
