#pragma once

#include "core/device.h"
#include "ops/fused.h"

namespace mcr::ops {

/// The largest relative error found, and the result or gradient that has it.
struct Discrepancy {
  double error = 0;
  std::string where;
};

/// Runs every operation forward and backward on random [B, H, W, C] input, and compares `kernels` on `compute` with
/// the plain twins on the CPU in float64. C must be even and a multiple of `groups`.
Discrepancy compare_with_twins(const Kernels& kernels, const Compute& compute, at::IntArrayRef shape, int64_t groups);

/// The relative error that rounding explains.
double tolerance(at::ScalarType dtype);

/// Enables the kernels if a quick comparison with their twins passes. Otherwise it warns, and the twins stay in use.
bool enable_if_right(const Kernels& kernels, const Compute& compute);

/// `choose_compute`, then `enable_if_right` for the CUDA kernels. The CPU's, which the tests run, need no check.
Compute start(const std::string& device, const std::string& precision);

}  // namespace mcr::ops
