#include "ops/products.h"

#include <torch/csrc/autograd/autograd.h>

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

}  // namespace
}  // namespace mcr::ops
