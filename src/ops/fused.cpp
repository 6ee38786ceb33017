#include "ops/fused.h"

#include <mutex>

#include "ops/cpu/kernels.h"
#include "ops/fp8.h"

namespace mcr::ops {
namespace {

Tensor group_norm(const Tensor& x, const Tensor& shift, const Tensor& weight, const Tensor& bias,
                  const GroupNormOptions& options) {
  const Tensor shifted = shift.defined() ? x + shift.view({-1, 1, 1, x.size(3)}) : x;
  // On channels-last input, LibTorch's CPU kernel loses the variance's digits in a large picture.
  Tensor y = at::group_norm(to_nchw(shifted).contiguous(), options.groups, weight, bias, options.eps);
  y = to_nhwc(y).contiguous();
  return options.silu ? at::silu(y) : y;
}

Tensor geglu(const Tensor& x) {
  const auto halves = x.chunk(2, -1);
  return halves[0] * at::gelu(halves[1].contiguous());
}

Normed add_layer_norm(const Tensor& x, const Tensor& update, const Tensor& weight, const Tensor& bias, double eps,
                      bool fp8) {
  const Tensor sum = update.defined() ? x + update : x;
  const Tensor normed = at::layer_norm(sum, {x.size(-1)}, weight, bias, eps);
  return {sum, normed, fp8 ? to_fp8(normed) : Tensor()};
}

Tensor add_bias(const Tensor& x, const Tensor& bias, const Tensor& residual) {
  return residual.defined() ? (x + bias).add_(residual) : x + bias;
}

Tensor convolve(const Tensor& x, const Tensor& weight) {
  return to_nhwc(at::conv2d(to_nchw(x), weight, {}, 1, 1)).contiguous();
}

struct Choices {
  using Key = std::tuple<at::DeviceType, at::DeviceIndex, at::ScalarType>;
  std::mutex mutex;
  std::map<Key, const Kernels*> enabled;
};

Choices& choices() {
  static Choices instance;
  return instance;
}

}  // namespace

const Kernels& plain_kernels() {
  static constexpr Kernels kPlain{group_norm, geglu, add_layer_norm, add_bias, convolve};
  return kPlain;
}

const Kernels& cpu_kernels() {
  static const Kernels kCpu{cpu::loops_can_run() ? cpu::group_norm : group_norm, geglu, add_layer_norm, add_bias,
                            [](const Tensor& x, const Tensor& weight) {
                              return cpu::convolves_faster(x, weight) ? cpu::convolve(x, weight) : convolve(x, weight);
                            }};
  return kCpu;
}

const Kernels& kernels_for(const Tensor& x) {
  const std::scoped_lock lock(choices().mutex);
  const auto found = choices().enabled.find({x.device().type(), x.device().index(), x.scalar_type()});
  return found == choices().enabled.end() ? plain_kernels() : *found->second;
}

void enable(const Kernels& kernels, at::Device device, at::ScalarType dtype) {
  const std::scoped_lock lock(choices().mutex);
  choices().enabled[{device.type(), device.index(), dtype}] = &kernels;
}

}  // namespace mcr::ops
