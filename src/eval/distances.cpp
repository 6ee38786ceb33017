#include "eval/distances.h"

namespace mcr::eval {
namespace {

constexpr int64_t kBlock = 2048;  // rows at a time, to bound the memory

struct Gaussian {
  explicit Gaussian(const Tensor& features)
      : mean(at::zeros({features.size(1)}, at::kDouble)), root(at::empty({0, features.size(1)}, at::kDouble)) {
    const auto count = static_cast<double>(features.size(0));
    for (const Tensor& block : features.split(kBlock)) mean += block.sum(0, false, at::kDouble) / count;
    for (const Tensor& block : features.split(kBlock)) {
      root = at::cat({root, (block - mean) / std::sqrt(count - 1)});
      if (root.size(0) > root.size(1)) root = std::get<1>(at::linalg_qr(root, "r"));
    }
  }

  Tensor mean;
  Tensor root;  // the covariance is its transpose times itself
};

double mean_kernel(const Tensor& a, const Tensor& b) {
  constexpr double kSigma = 10;
  double sum = 0;
  for (const Tensor& rows : a.split(kBlock)) {
    for (const Tensor& columns : b.split(kBlock)) {
      Tensor distances = at::cdist(rows.to(at::kDouble), columns.to(at::kDouble));
      sum += distances.square_().div_(-2 * kSigma * kSigma).exp_().sum().item<double>();
    }
  }
  return sum / static_cast<double>(a.size(0) * b.size(0));
}

}  // namespace

double frechet_distance(const Tensor& a, const Tensor& b) {
  if (std::min(a.size(0), b.size(0)) < 2) return NAN;
  const Gaussian first(a);
  const Gaussian second(b);
  // These singular values are the eigenvalues of the root of the covariances' product. No root of a matrix is taken,
  // so a singular covariance does no harm.
  const Tensor shared = at::linalg_svdvals(first.root.matmul(second.root.t())).sum();
  const Tensor spread = first.root.square().sum() + second.root.square().sum() - 2 * shared;
  return std::max(((first.mean - second.mean).square().sum() + spread).item<double>(), 0.0);
}

double mean_discrepancy(const Tensor& a, const Tensor& b) {
  return 1000 * (mean_kernel(a, a) + mean_kernel(b, b) - 2 * mean_kernel(a, b));
}

}  // namespace mcr::eval
