#include "ops/products.h"

#include <ATen/Version.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/cpu/kernels.h"

namespace mcr::ops {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// LibTorch sends fp32 products on the CPU to its BLAS. oneDNN, which LibTorch also holds, is up to three times as fast
// at SDXL's shapes, but only these operators reach it.
bool suits_onednn(const Tensor& x) { return x.is_cpu() && x.scalar_type() == at::kFloat && at::hasMKLDNN(); }

template <class... Args>
Tensor call_onednn(const char* name, Args&&... args) {
  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  std::vector<c10::IValue> stack{c10::IValue(std::forward<Args>(args))...};
  c10::Dispatcher::singleton().findSchemaOrThrow(name, "").callBoxed(stack);
  return stack[0].toTensor();
}

/// For a weight that waits on the host.
Tensor beside(const Tensor& x, const Tensor& weight) {
  return weight.to(x.device(), weight.scalar_type(), /*non_blocking=*/true);
}

std::optional<Tensor> if_defined(const Tensor& x) { return x.defined() ? std::optional(x) : std::nullopt; }
c10::List<std::optional<at::Scalar>> no_scalars() { return c10::List<std::optional<at::Scalar>>(); }

Tensor onednn_linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  return call_onednn("mkldnn::_linear_pointwise", x, weight, bias, "none", no_scalars(), "");
}

struct OnednnLinear : torch::autograd::Function<OnednnLinear> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight,
                        const std::optional<Tensor>& bias) {
    context->save_for_backward({weight.requires_grad() ? x : Tensor(), weight});
    context->saved_data["bias"] = bias && bias->requires_grad();
    return onednn_linear(x, weight, bias);
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    const variable_list saved = context->get_saved_variables();
    const Tensor rows = outputs[0].flatten(0, -2);
    variable_list gradients(3);
    if (context->needs_input_grad(0)) gradients[0] = cpu_product(outputs[0], saved[1]);
    if (saved[0].defined()) gradients[1] = cpu_product(rows.t(), saved[0].flatten(0, -2));
    if (context->saved_data["bias"].toBool()) gradients[2] = rows.sum(0);
    return gradients;
  }
};

}  // namespace

Tensor cpu_product(const Tensor& a, const Tensor& b) {
  // oneDNN copies transposed operands first, which only its lead with AVX-512 makes up for.
  static const bool has_avx512 = at::get_cpu_capability() == "AVX512";
  return has_avx512 && suits_onednn(a) ? onednn_linear(a, b.t(), std::nullopt) : a.matmul(b);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (weight.device() != x.device()) return linear(x, beside(x, weight), bias);
  if (weight.is_mkldnn()) return onednn_linear(x, weight, if_defined(bias));
  return suits_onednn(x) ? OnednnLinear::apply(x, weight, if_defined(bias)) : at::linear(x, weight, bias);
}

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, const ConvOptions& options,
              const Tensor& residual) {
  if (weight.device() != x.device()) return conv2d(x, beside(x, weight), bias, options, residual);
  if (weight.size(2) == 1 && options.stride == 1) {
    const Tensor y = linear(x, weight.flatten(1), bias);
    return residual.defined() ? y + residual : y.contiguous();
  }
  // cuDNN adds no bias itself, and LibTorch's broadcast for it is slow. oneDNN's own convolution adds it for nothing.
  const Kernels& kernels = kernels_for(x);
  const bool is_usual = weight.size(2) == 3 && options.stride == 1 && options.padding == 1;
  const bool bias_apart = x.is_cuda() || (is_usual && cpu::convolves_faster(x, weight));
  const Tensor y =
      is_usual && bias_apart
          ? kernels.convolve(x, weight)
          : to_nhwc(at::conv2d(to_nchw(x), weight, bias_apart ? Tensor() : bias, options.stride, options.padding))
                .contiguous();
  if (bias_apart && bias.defined()) return kernels.add_bias(y, bias, residual);
  return residual.defined() ? y + residual : y;
}

Tensor pack_linear(const Tensor& weight) {
  return suits_onednn(weight) ? call_onednn("mkldnn::_reorder_linear_weight", weight, 1024) : weight;
}

Tensor upsample(const Tensor& x, int64_t height, int64_t width) {
  return to_nhwc(at::upsample_nearest2d(to_nchw(x), at::IntArrayRef{height, width})).contiguous();
}

}  // namespace mcr::ops
