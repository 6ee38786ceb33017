#include "ops/self_check.h"

#include <torch/csrc/autograd/autograd.h>

#include "core/error.h"
#include "core/log.h"

namespace mcr::ops {
namespace {

using List = std::vector<Tensor>;

struct Case {
  std::string name;
  List inputs;
  std::function<List(const Kernels&, const List&)> run;
};

std::vector<Case> make_cases(at::IntArrayRef shape, int64_t groups) {
  const int64_t channels = shape.back();
  const auto draw = [](const char* label, at::IntArrayRef sizes) { return normal(Random(0).fork(label), sizes); };
  const Tensor x = draw("x", shape) * 2 + draw("means", {channels});
  const Tensor other = draw("other", shape);
  const Tensor weight = draw("weight", {channels});
  const Tensor bias = draw("bias", {channels});
  const auto norm = [groups](bool silu) {
    return [=](const Kernels& k, const List& in) -> List {
      return {k.group_norm(in[0], in.size() > 3 ? in[3] : Tensor(), in[1], in[2], {groups, 1e-5, silu})};
    };
  };
  const auto layer_norm = [](const Kernels& k, const List& in) -> List {
    const Normed result = k.add_layer_norm(in[0], in.size() > 3 ? in[3] : Tensor(), in[1], in[2], 1e-5, false);
    return {result.sum, result.normed};
  };
  const auto add_bias = [](const Kernels& k, const List& in) -> List {
    return {k.add_bias(in[0], in[1], in.size() > 2 ? in[2] : Tensor())};
  };
  return {{"group_norm", {x, weight, bias}, norm(false)},
          {"group_norm with a bias and SiLU", {x, weight, bias, draw("shift", {channels})}, norm(true)},
          {"group_norm with a shift and SiLU", {x, weight, bias, draw("shift", {shape[0], channels})}, norm(true)},
          {"geglu", {x}, [](const Kernels& k, const List& in) -> List { return {k.geglu(in[0])}; }},
          {"layer_norm", {x, weight, bias}, layer_norm},
          {"add_layer_norm", {x, weight, bias, other}, layer_norm},
          {"add_bias", {x, bias}, add_bias},
          {"add_bias with a residual", {x, bias, other}, add_bias}};
}

/// The outputs, then the inputs' gradients. All values pass through `rounding` first, so that both sides get the same.
List evaluate(const Case& test, const Kernels& kernels, const Compute& compute, at::ScalarType rounding) {
  List inputs;
  for (const Tensor& input : test.inputs)
    inputs.push_back(compute.cast(input.to(rounding, false, true)).requires_grad_());
  List results = test.run(kernels, inputs);
  List seeds;
  for (const Tensor& output : results) {
    seeds.push_back(compute.cast(normal(Random(seeds.size()), output.sizes()).to(rounding)));
  }
  for (const Tensor& gradient : torch::autograd::grad(results, inputs, seeds)) results.push_back(gradient);
  return results;
}

}  // namespace

Discrepancy compare_with_twins(const Kernels& kernels, const Compute& compute, at::IntArrayRef shape, int64_t groups) {
  const at::AutoGradMode with_gradients(true);
  Discrepancy worst;
  for (const Case& test : make_cases(shape, groups)) {
    const List actual = evaluate(test, kernels, compute, compute.dtype);
    const List expected = evaluate(test, plain_kernels(), {at::kCPU, at::kDouble}, compute.dtype);
    for (size_t i = 0; i < expected.size(); ++i) {
      const Tensor difference = actual[i].detach().cpu().to(at::kDouble) - expected[i].detach();
      const auto error = (difference.norm() / (expected[i].detach().norm() + 1)).nan_to_num(INFINITY).item<double>();
      if (error > worst.error) worst = {error, fmt::format("{}, tensor {}", test.name, i)};
    }
  }
  return worst;
}

double tolerance(at::ScalarType dtype) { return dtype == at::kFloat ? 1e-4 : 2e-2; }

bool enable_if_right(const Kernels& kernels, const Compute& compute) {
  try {
    // Odd extents, and enough rows and channels to need several blocks of threads.
    const Discrepancy worst = compare_with_twins(kernels, compute, {2, 7, 9, 640}, 32);
    if (worst.error > tolerance(compute.dtype)) fail("{} is off by {:.1e}", worst.where, worst.error);
  } catch (const std::exception& error) {
    logger().warn("the fused kernels failed their check on {} ({}); using the slower plain operations",
                  compute.describe(), describe(error));
    return false;
  }
  enable(kernels, compute.device, compute.dtype);
  return true;
}

Compute start(const std::string& device, const std::string& precision) {
  const Compute compute = choose_compute(device, precision);
  if (compute.device.is_cuda()) enable_if_right(*cuda_kernels(), compute);
  if (compute.device.is_cpu() && compute.dtype == at::kFloat) enable(cpu_kernels(), compute.device, compute.dtype);
  return compute;
}

}  // namespace mcr::ops
