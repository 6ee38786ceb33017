// The CUDA kernels as autograd functions. A width that a kernel does not cover goes to the plain twin.
#include <c10/cuda/CUDAGuard.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/cuda/launch.h"
#include "ops/fused.h"

namespace mcr::ops {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::Function;
using torch::autograd::variable_list;
using Optional = std::optional<Tensor>;

/// `x` as the kernels need it: contiguous and aligned.
Tensor dense(const Tensor& x) {
  if (!x.defined() || (x.is_contiguous() && reinterpret_cast<uintptr_t>(x.const_data_ptr()) % 32 == 0)) return x;
  return x.clone(at::MemoryFormat::Contiguous);
}

Optional dense_if_defined(const Tensor& x) { return x.defined() ? Optional(dense(x)) : std::nullopt; }
const void* read(const Tensor& x) { return x.defined() ? x.const_data_ptr() : nullptr; }
const void* read(const Optional& x) { return x ? read(*x) : nullptr; }
Tensor floats(at::IntArrayRef shape, const Tensor& like) { return at::empty(shape, like.options().dtype(at::kFloat)); }
Tensor partials_for(const cuda::Tiling& t, const Tensor& like) {
  return floats({t.batch, t.channels, t.chunks, 2}, like);
}
int width_of(const Tensor& x) { return static_cast<int>(x.size(-1)); }
int rows_of(const Tensor& x) { return static_cast<int>(x.numel() / x.size(-1)); }

/// Calls a launcher on the device and stream of `x`.
template <class Launcher, class... Args>
void launch(Launcher launcher, const Tensor& x, Args&&... args) {
  const c10::cuda::CUDAGuard guard(x.device());
  launcher(cuda::Launch{x.scalar_type() == at::kBFloat16, c10::cuda::getCurrentCUDAStream()},
           std::forward<Args>(args)...);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

struct GroupNorm : Function<GroupNorm> {
  static cuda::Tiling tiling_of(const Tensor& x) { return {x.size(0), x.size(1) * x.size(2), x.size(3)}; }

  static cuda::GroupNormArguments arguments(AutogradContext* context, const Tensor& x, const Tensor& weight,
                                            const Tensor& partials, const Tensor& statistics) {
    return {tiling_of(x),
            static_cast<int>(context->saved_data["groups"].toInt()),
            context->saved_data["silu"].toBool(),
            read(x),
            read(weight),
            partials.data_ptr<float>(),
            statistics.data_ptr<float>()};
  }

  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const Optional& shift, const GroupNormOptions& options) {
    context->saved_data["groups"] = options.groups;
    context->saved_data["silu"] = options.silu;
    const Tensor partials = partials_for(tiling_of(x), x);
    const Tensor statistics = floats({cuda::kStatistics, x.size(0), x.size(3)}, x);
    Tensor y = at::empty_like(x);
    const int shift_stride = shift && rows_of(*shift) > 1 ? width_of(x) : 0;
    launch(cuda::group_norm_forward, x, arguments(context, x, weight, partials, statistics), read(shift), shift_stride,
           read(bias), static_cast<float>(options.eps), y.data_ptr());
    context->save_for_backward({x, weight, statistics, shift.value_or(Tensor())});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    const variable_list saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor& shift = saved[3];
    const Tensor dy = dense(outputs[0]);
    const Tensor partials = partials_for(tiling_of(x), x);
    const Tensor results = floats({cuda::kGroupNormResults, x.size(0), x.size(3)}, x);
    variable_list gradients(5);
    gradients[0] = at::empty_like(x);
    launch(cuda::group_norm_backward, x, arguments(context, x, saved[1], partials, saved[2]), read(dy),
           results.data_ptr<float>(), gradients[0].data_ptr());
    if (context->needs_input_grad(1) || context->needs_input_grad(2)) {
      const Tensor sums = results.narrow(0, cuda::kWeightGradient, 2).sum(1).to(x.dtype());
      gradients[1] = sums[cuda::kWeightGradient];
      gradients[2] = sums[cuda::kBiasGradient];
    }
    if (shift.defined() && context->needs_input_grad(3)) {
      gradients[3] = results[cuda::kShiftGradient].sum_to_size(shift.sizes()).to(x.dtype());
    }
    return gradients;
  }
};

struct Geglu : Function<Geglu> {
  static Tensor forward(AutogradContext* context, const Tensor& x) {
    std::vector<int64_t> shape = x.sizes().vec();
    shape.back() /= 2;
    Tensor y = at::empty(shape, x.options());
    launch(cuda::geglu_forward, x, rows_of(y), width_of(y), read(x), y.data_ptr());
    context->save_for_backward({x});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    const Tensor x = context->get_saved_variables()[0];
    const Tensor dy = dense(outputs[0]);
    const Tensor dx = at::empty_like(x);
    launch(cuda::geglu_backward, x, rows_of(dy), width_of(dy), read(x), read(dy), dx.data_ptr());
    return {dx};
  }
};

/// Its outputs are the norm, and the sum if there is an update.
struct AddLayerNorm : Function<AddLayerNorm> {
  static variable_list forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                               const Optional& update, double eps, void* y_fp8) {
    const Tensor sum = update ? at::empty_like(x) : x;
    const Tensor y = at::empty_like(x);
    const Tensor moments = floats({rows_of(x), 2}, x);
    launch(cuda::layer_norm_forward, x, rows_of(x), width_of(x), read(x), read(update), read(weight), read(bias),
           static_cast<float>(eps), sum.data_ptr(), y.data_ptr(), y_fp8, moments.data_ptr<float>());
    context->save_for_backward({sum, weight, moments});
    return update ? variable_list{y, sum} : variable_list{y};
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    const variable_list saved = context->get_saved_variables();
    const Tensor& sum = saved[0];
    const float* moments = saved[2].const_data_ptr<float>();
    const Tensor dy = dense(outputs[0]);
    const Tensor dsum = outputs.size() > 1 ? dense(outputs[1]) : Tensor();
    variable_list gradients(6);
    gradients[0] = at::empty_like(sum);
    launch(cuda::layer_norm_backward, sum, rows_of(sum), width_of(sum), read(sum), read(saved[1]), moments, read(dy),
           read(dsum), gradients[0].data_ptr());
    if (dsum.defined()) gradients[3] = gradients[0];
    if (context->needs_input_grad(1) || context->needs_input_grad(2)) {
      const cuda::Tiling tiling(1, rows_of(sum), width_of(sum));
      const Tensor partials = partials_for(tiling, sum);
      launch(cuda::layer_norm_parameter_sums, sum, tiling, read(sum), moments, read(dy), partials.data_ptr<float>());
      const Tensor sums = at::empty({2, width_of(sum)}, sum.options()).copy_(partials[0].sum(1).t());
      gradients[1] = sums[0];
      gradients[2] = sums[1];
    }
    return gradients;
  }
};

struct AddBias : Function<AddBias> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& bias, const Optional& residual) {
    Tensor y = at::empty_like(x);
    launch(cuda::add_bias, x, cuda::Tiling(1, rows_of(x), width_of(x)), read(x), read(bias), read(residual),
           y.data_ptr());
    context->saved_data["residual"] = residual.has_value();
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    const Tensor& dy = outputs[0];
    return {dy, context->needs_input_grad(1) ? dy.flatten(0, -2).sum(0) : Tensor(),
            context->saved_data["residual"].toBool() ? dy : Tensor()};
  }
};

bool in_vectors(int64_t width) { return width % cuda::kVector == 0; }

Tensor group_norm(const Tensor& x, const Tensor& shift, const Tensor& weight, const Tensor& bias,
                  const GroupNormOptions& options) {
  if (!in_vectors(width_of(x)) || width_of(x) / options.groups > cuda::kMaxGroupWidth) {
    return plain_kernels().group_norm(x, shift, weight, bias, options);
  }
  return GroupNorm::apply(dense(x), dense(weight), dense(bias), dense_if_defined(shift), options);
}

Tensor geglu(const Tensor& x) {
  return in_vectors(width_of(x) / 2) ? Geglu::apply(dense(x)) : plain_kernels().geglu(x);
}

Normed add_layer_norm(const Tensor& x, const Tensor& update, const Tensor& weight, const Tensor& bias, double eps,
                      bool fp8) {
  if (!in_vectors(width_of(x)) || width_of(x) > cuda::kMaxLayerNormWidth) {
    return plain_kernels().add_layer_norm(x, update, weight, bias, eps, fp8);
  }
  const Tensor narrow = fp8 ? at::empty(x.sizes(), x.options().dtype(at::kFloat8_e4m3fn)) : Tensor();
  const variable_list outputs = AddLayerNorm::apply(dense(x), dense(weight), dense(bias), dense_if_defined(update), eps,
                                                    fp8 ? narrow.data_ptr() : nullptr);
  return {update.defined() ? outputs[1] : x, outputs[0], narrow};
}

Tensor add_bias(const Tensor& x, const Tensor& bias, const Tensor& residual) {
  if (!in_vectors(width_of(x))) return plain_kernels().add_bias(x, bias, residual);
  return AddBias::apply(dense(x), dense(bias), dense_if_defined(residual));
}

}  // namespace

const Kernels* cuda_kernels() {
  static const Kernels kCuda{group_norm, geglu, add_layer_norm, add_bias, plain_kernels().convolve};
  return &kCuda;
}

}  // namespace mcr::ops
