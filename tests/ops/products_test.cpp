#include "ops/products.h"

#include <torch/csrc/autograd/autograd.h>

#include "nn/layers.h"
#include "ops/self_check.h"
#include "support.h"

namespace mcr::ops {
namespace {

using List = std::vector<Tensor>;
using Function = std::function<Tensor(const List&)>;

/// Compares results and gradients on every device with `oracle` in float64.
void expect_like(const Function& function, const Function& oracle, const std::vector<std::vector<int64_t>>& shapes) {
  const auto evaluate = [&](const Function& run, const Compute& compute) {
    List inputs;
    for (const auto& shape : shapes)
      inputs.push_back(compute.cast(normal(Random(inputs.size()), shape).to(at::kBFloat16)).requires_grad_());
    const Tensor output = run(inputs);
    List results = torch::autograd::grad({output}, inputs, {compute.cast(normal(Random(9), output.sizes()))});
    results.push_back(output);
    return results;
  };
  const List expected = evaluate(oracle, {at::kCPU, at::kDouble});
  for (const Compute& compute : present_computes()) {
    const List actual = evaluate(function, compute);
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_LT(relative_error(actual[i], expected[i]), tolerance(compute.dtype))
          << fmt::format("tensor {} of {} on {}", i, shapes, compute.describe());
    }
  }
}

TEST(Products, Linear) {
  for (const int64_t rows : {1, 77}) {
    expect_like([](const List& in) { return linear(in[0], in[1], in[2]); },
                [](const List& in) { return in[0].matmul(in[1].t()) + in[2]; }, {{2, rows, 40}, {24, 40}, {24}});
  }
}

TEST(Products, Convolution) {
  for (const auto& [kernel, stride] : {std::pair<int64_t, int64_t>{1, 1}, {3, 1}, {3, 2}}) {
    expect_like(
        [&](const List& in) { return conv2d(in[0], in[1], in[2], {stride, kernel / 2}, in[3]); },
        [&](const List& in) { return to_nhwc(at::conv2d(to_nchw(in[0]), in[1], in[2], stride, kernel / 2)) + in[3]; },
        {{2, 9, 7, 4}, {16, 4, kernel, kernel}, {16}, {2, 8 / stride + 1, 6 / stride + 1, 16}});
  }
}

// Fused attention's backward pass has had faults at lengths that fill no whole tile, such as a prompt's 77.
TEST(Products, AttentionAtAwkwardLengths) {
  const auto oracle = [](const List& in) {
    const auto heads = [&](size_t i) { return in[i].unflatten(2, {2, 64}).transpose(1, 2); };
    return (heads(0).matmul(heads(1).mT()) / 8).softmax(-1).matmul(heads(2)).transpose(1, 2).flatten(2);
  };
  for (const auto& [queries, keys] : {std::pair{256, 77}, {333, 77}, {77, 77}, {704, 704}, {48, 48}, {2, 3}}) {
    expect_like([](const List& in) { return attention(in[0], in[1], in[2], 2); }, oracle,
                {{2, queries, 128}, {2, keys, 128}, {2, keys, 128}});
  }
}

TEST(Products, AFaultyAttentionIsFoundOut) {
  const Attend right = [](const List& in) { return at::scaled_dot_product_attention(in[0], in[1], in[2]); };
  const Attend written_out = [](const List& in) { return (in[0].matmul(in[1].mT()) / 4).softmax(-1).matmul(in[2]); };
  const Attend drops_a_key = [&](const List& in) { return right({in[0], in[1].slice(2, 1), in[2].slice(2, 1)}); };
  const Attend wrong_backward = [&](const List& in) { return right({in[0] * 2 - in[0].detach(), in[1], in[2]}); };
  const Attend failing = [](const List&) -> Tensor { fail("no plan for this shape"); };
  const List like(3, at::zeros({2, 77, 3, 32}).requires_grad_().slice(3, 16).transpose(1, 2));
  EXPECT_TRUE(attend_alike(written_out, right, like));
  for (const Attend& wrong : {drops_a_key, wrong_backward, failing}) EXPECT_FALSE(attend_alike(wrong, right, like));
}

TEST(Products, Fp8RoundsBothSidesAndPassesTheExactGradient) {
  // Three bits after the point, in steps of at least 2^-9.
  const auto rounded = [](const Tensor& x) {
    const Tensor step = (x.abs().log2().floor().clamp_min(-6) - 3).exp2();
    return (x / step).round() * step;
  };
  for (const std::string device : {"cpu", "cuda"}) {
    if (device == "cuda" && (gpu::count() == 0 || gpu::capability({at::kCUDA, 0}) < 89)) continue;
    const Compute compute = start(device, "fp8");
    const nn::Weights weights(nn::random_source(Random(0)), compute, nn::Role::Frozen);
    const nn::NormedLinear layer(weights, {"a."}, 64, 48, true);
    const nn::Linear exact(weights, {"a."}, 64, 48, true);
    const Tensor x = compute.cast(normal(Random(1), {2, 9, 64})).requires_grad_();
    const Normed normed = nn::LayerNorm(weights / "norm", 64)(x, {}, true);
    const Tensor y = layer(normed);

    const Tensor weight = exact.weight.to(at::kFloat);
    const Tensor scale = weight.abs().max() / 448;
    const Tensor expected =
        at::linear(rounded(normed.normed.to(at::kFloat)), rounded(weight / scale) * scale, exact.bias.to(at::kFloat));
    EXPECT_LT(relative_error(y, expected), tolerance(compute.dtype)) << device;
    EXPECT_GT(relative_error(y, exact(normed.normed)), 0.01) << device;
    const auto gradient_of = [&](const Tensor& output) {
      return torch::autograd::grad({output}, {x}, {y.detach()}, true)[0];
    };
    EXPECT_LT(relative_error(gradient_of(y), gradient_of(exact(normed.normed))), tolerance(compute.dtype)) << device;
  }
}

}  // namespace
}  // namespace mcr::ops
