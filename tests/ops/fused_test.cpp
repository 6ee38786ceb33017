#include "ops/self_check.h"
#include "support.h"

namespace mcr::ops {
namespace {

const Kernels& fastest_kernels(const Compute& compute) {
  return compute.device.is_cuda() ? *cuda_kernels() : cpu_kernels();
}

void expect_like_twins(const std::vector<int64_t>& shape, int64_t groups) {
  for (const Compute& compute : present_computes()) {
    const Discrepancy worst = compare_with_twins(fastest_kernels(compute), compute, shape, groups);
    EXPECT_LT(worst.error, tolerance(compute.dtype))
        << fmt::format("{} at {} on {}", worst.where, shape, compute.describe());
  }
}

TEST(Kernels, MatchTheirTwinsAtSdxlsWidths) {
  for (const int64_t width : {128, 320, 640, 960, 1280, 1920, 2560}) expect_like_twins({2, 9, 7, width}, 32);
  expect_like_twins({1, 96, 100, 128}, 32);  // many chunks of rows
}

TEST(Kernels, MatchTheirTwinsAtRandomShapes) {
  Random random(0);
  for (int trial = 0; trial < 20; ++trial) {
    const int64_t groups = 2L * random.between(1, 8);
    expect_like_twins(
        {random.between(1, 4), random.between(2, 20), random.between(2, 20), 4 * groups * random.between(1, 6)},
        groups);
  }
}

TEST(Kernels, GroupNormKeepsASmallSpreadAboutALargeMean) {
  const Tensor x = normal(Random(0), {1, 32, 32, 64}) + 300;
  const Tensor grouped = x.to(at::kDouble).view({1, -1, 8, 8});
  const Tensor expected = (grouped - grouped.mean({1, 3}, true)) / (grouped.var({1, 3}, false, true) + 1e-5).sqrt();
  for (const Compute& compute : present_computes()) {
    if (compute.dtype != at::kFloat) continue;
    const Tensor ones = at::ones({64}, compute.options());
    const Tensor actual = fastest_kernels(compute).group_norm(compute.cast(x), {}, ones, ones * 0, {.groups = 8});
    EXPECT_LT(relative_error(actual.view_as(expected), expected), 1e-3) << compute.describe();
  }
}

TEST(Kernels, ConvolveAsLibTorchDoesInFloat64) {
  for (int trial = 0; trial < 12; ++trial) {
    Random random(trial);
    const int64_t in = 8L * random.between(8, 20);
    const int64_t out = 8L * random.between(8, 20);
    // The first has more tiles than are transformed at a time.
    const int64_t height = trial == 0 ? 150 : random.between(1, 30);
    const int64_t width = trial == 0 ? 130 : 700 / height + random.between(1, 9);
    const Tensor x = normal(random.fork("x"), {random.between(1, 3), height, width, in});
    const Tensor weight = normal(random.fork("weight"), {out, in, 3, 3});
    const Tensor seed = normal(random.fork("seed"), {x.size(0), height, width, out});
    const auto results_of = [&](const Kernels& kernels, at::ScalarType dtype) {
      const std::vector inputs{x.to(dtype, false, true).requires_grad_(),
                               weight.to(dtype, false, true).requires_grad_()};
      const Tensor y = kernels.convolve(inputs[0], inputs[1]);
      y.backward(seed.to(dtype));
      return std::array{y, inputs[0].grad(), inputs[1].grad()};
    };
    for (const auto& [actual, expected] :
         std::views::zip(results_of(cpu_kernels(), at::kFloat), results_of(plain_kernels(), at::kDouble)))
      EXPECT_LT(relative_error(actual, expected), 1e-5) << x.sizes() << " to " << out;
  }
}

TEST(StartUpCheck, KeepsWrongKernelsOutOfUse) {
  Kernels wrong_forward = plain_kernels();
  wrong_forward.geglu = [](const Tensor& x) { return plain_kernels().geglu(x) * 1.001; };
  Kernels wrong_backward = plain_kernels();
  wrong_backward.geglu = [](const Tensor& x) { return plain_kernels().geglu(x * 2 - x.detach()); };
  Kernels not_finite = plain_kernels();
  not_finite.geglu = [](const Tensor& x) { return plain_kernels().geglu(x) * NAN; };
  Kernels failing = plain_kernels();
  failing.geglu = [](const Tensor&) -> Tensor { fail("no kernel image for this card"); };
  const Kernels* before = &kernels_for(at::zeros({1}));
  for (const Kernels* kernels : {&wrong_forward, &wrong_backward, &not_finite, &failing}) {
    EXPECT_FALSE(enable_if_right(*kernels, {}));
    EXPECT_EQ(&kernels_for(at::zeros({1})), before);
  }
}

TEST(StartUpCheck, EnablesRightKernels) {
  for (const Compute& compute : present_computes()) {
    EXPECT_TRUE(enable_if_right(fastest_kernels(compute), compute));
    EXPECT_EQ(&kernels_for(at::zeros({1}, compute.options())), &fastest_kernels(compute));
  }
}

}  // namespace
}  // namespace mcr::ops
