#include "nn/layers.h"

namespace mcr::nn {
namespace {

/// PyTorch's default for linear and convolution layers.
Init for_fan_in(int64_t fan_in) { return {.bound = 1 / std::sqrt(static_cast<double>(fan_in))}; }

std::vector<std::string> with_suffix(std::vector<std::string> names, const char* suffix) {
  for (std::string& name : names) name += suffix;
  return names;
}

}  // namespace

Linear::Linear(const Weights& weights, const std::vector<std::string>& prefixes, int64_t in, int64_t out, bool has_bias)
    : weight(weights.joined(with_suffix(prefixes, "weight"), {out, in}, for_fan_in(in))) {
  if (has_bias) bias = weights.joined(with_suffix(prefixes, "bias"), {out}, for_fan_in(in));
  if (weights.role() == Role::Inference && weights.compute().device.is_cpu()) weight = ops::pack_linear(weight);
}

NormedLinear::NormedLinear(const Weights& weights, const std::vector<std::string>& prefixes, int64_t in, int64_t out,
                           bool has_bias) {
  const bool is_frozen = weights.role() == Role::Inference || weights.role() == Role::Frozen;
  const bool in_fp8 =
      weights.compute().fp8 && is_frozen && in % 16 == 0 && out % 16 == 0 && !weights.compute().is_crowded();
  exact = {in_fp8 ? weights.as(Role::Frozen) : weights, prefixes, in, out, has_bias};  // which is not packed
  if (in_fp8) fp8.emplace(std::exchange(exact.weight, {}), weights.role() == Role::Frozen);
}

Conv2d::Conv2d(const Weights& weights, int64_t in, int64_t out, const ConvSettings& settings)
    : options{.stride = settings.stride, .padding = settings.padded ? (settings.kernel - 1) / 2 : 0} {
  const Init init = settings.starts_at_zero ? Init{} : for_fan_in(in * settings.kernel * settings.kernel);
  weight = weights.get("weight", {out, in, settings.kernel, settings.kernel}, init);
  if (settings.has_bias) bias = weights.get("bias", {out}, init);
}

GroupNorm::GroupNorm(const Weights& weights, int64_t channels, const ops::GroupNormOptions& options)
    : options(options),
      weight(weights.get("weight", {channels}, {.mean = 1})),
      bias(weights.get("bias", {channels}, {})) {}

LayerNorm::LayerNorm(const Weights& weights, int64_t channels, double eps)
    : eps(eps), weight(weights.get("weight", {channels}, {.mean = 1})), bias(weights.get("bias", {channels}, {})) {}

Tensor self_attention(const Tensor& qkv, int64_t heads, bool causal) {
  const auto parts = qkv.chunk(3, -1);
  return ops::attention(parts[0], parts[1], parts[2], heads, causal);
}

}  // namespace mcr::nn
