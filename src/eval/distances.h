#pragma once

#include "core/tensor.h"

// Distances between two sets of features, each [count, width] on the CPU. They are computed in float64.
namespace mcr::eval {

/// The Fréchet distance between Gaussians fitted to the sets, as in FID. NaN unless each has two members.
double frechet_distance(const Tensor& a, const Tensor& b);

/// The squared maximum mean discrepancy as CMMD takes it: a Gaussian kernel with sigma 10, the biased estimator, and
/// times 1000.
double mean_discrepancy(const Tensor& a, const Tensor& b);

}  // namespace mcr::eval
