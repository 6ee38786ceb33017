#include "sdxl/resnet.h"

#include "nn/recompute.h"

namespace mcr::sdxl {

Resnet::Resnet(const nn::Weights& weights, int64_t in, int64_t out, const ResnetSettings& settings)
    : norm1(weights / "norm1", in, {.groups = settings.groups, .eps = settings.eps, .silu = true}),
      conv1(weights / "conv1", in, out),
      norm2(weights / "norm2", out, norm1.options),
      conv2(weights / "conv2", out, out) {
  if (settings.time_width > 0) time_emb_proj.emplace(weights / "time_emb_proj", settings.time_width, out);
  if (in != out) conv_shortcut.emplace(weights / "conv_shortcut", in, out, nn::ConvSettings{.kernel = 1});
}

Tensor Resnet::operator()(const Tensor& x, const Tensor& time) const {
  return nn::recomputable([this](const std::vector<Tensor>& inputs) { return forward(inputs[0], inputs[1]); },
                          {x, time});
}

Tensor Resnet::forward(const Tensor& x, const Tensor& time) const {
  // The first bias and the time embedding are constant over the picture, so the norm takes them as a shift.
  const Tensor shift = time_emb_proj ? (*time_emb_proj)(time) + conv1.bias : conv1.bias;
  const Tensor hidden = norm2(conv1.without_bias(norm1(x)), shift);
  return conv2(hidden, conv_shortcut ? (*conv_shortcut)(x) : x);
}

}  // namespace mcr::sdxl
