#include "ops/fp8.h"

#include <torch/csrc/autograd/custom_function.h>

namespace mcr::ops {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr double kLargest = 448;

/// Gives `result` the gradient of x times the weight.
struct AsLinear : torch::autograd::Function<AsLinear> {
  static Tensor forward(AutogradContext* context, const Tensor& /*x*/, const Tensor& weight,
                        const std::function<Tensor()>& result) {
    context->save_for_backward({weight});
    return result();
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    return {outputs[0].matmul(context->get_saved_variables()[0]), Tensor(), Tensor()};
  }
};

}  // namespace

Tensor to_fp8(const Tensor& x) { return x.detach().clamp(-kLargest, kLargest).to(at::kFloat8_e4m3fn); }

Fp8Weight::Fp8Weight(const Tensor& weight, bool passes_gradients)
    : scale_(weight.abs().max().to(at::kFloat).clamp_min(1e-20) / kLargest),
      one_(at::ones_like(scale_)),
      values_(to_fp8(weight.to(at::kFloat) / scale_)),
      exact_(passes_gradients ? weight : Tensor()) {}

Tensor Fp8Weight::operator()(const Normed& x, const Tensor& bias) const {
  const std::function<Tensor()> product = [&] {
    if (x.fp8.is_cpu()) return at::linear(x.fp8.to(at::kFloat), values_.to(at::kFloat) * scale_, bias);
    const Tensor rows = at::_scaled_mm(x.fp8.flatten(0, -2), values_.t(), one_, scale_,
                                       bias.defined() ? std::optional(bias) : std::nullopt, std::nullopt,
                                       x.normed.scalar_type(), /*use_fast_accum=*/true);
    return rows.unflatten(0, x.fp8.sizes().slice(0, x.fp8.dim() - 1));
  };
  return x.normed.requires_grad() ? AsLinear::apply(x.normed, exact_, product) : product();
}

}  // namespace mcr::ops
