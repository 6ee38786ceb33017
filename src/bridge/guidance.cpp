#include "bridge/guidance.h"

#include <ranges>

#include "nn/recompute.h"

namespace mcr::bridge {
namespace {

constexpr nn::ConvSettings kZero{.kernel = 1, .starts_at_zero = true};
constexpr std::string_view kCopied = "encoder.";

Tensor weights_for(const GuidanceConfig& config, int64_t timesteps) {
  std::vector<double> rows;
  for (int64_t t = 0; t <= timesteps; ++t) {
    const double tau = static_cast<double>(t) / static_cast<double>(timesteps);
    rows.push_back(config.global_weight && !config.concatenate ? global_weight(tau) : 1);
    rows.push_back(config.consistent_weight && !config.concatenate ? consistent_weight(tau) : 1);
  }
  return at::tensor(rows).view({-1, 2}).to(at::kFloat);
}

}  // namespace

double consistent_weight(double tau) {
  constexpr double kSteepness = 5;
  return std::exp(-kSteepness * tau) - tau * std::exp(-kSteepness);
}

double global_weight(double tau) { return 1 - consistent_weight(1 - tau); }

Guidance::Block::Block(const nn::Weights& weights, int64_t in, int64_t width, int64_t out) {
  for (const int64_t sixteenths : {1, 2, 6, 16}) {
    const int64_t next = std::max<int64_t>(8, width * sixteenths / 16);
    layers.emplace_back(weights / layers.size(), std::exchange(in, next), next);
  }
  layers.emplace_back(weights / layers.size(), in, out, kZero);
}

Tensor Guidance::Block::operator()(const Tensor& picture) const {
  const auto forward = [this](const std::vector<Tensor>& inputs) {
    Tensor x = inputs[0];
    for (const nn::Conv2d& layer : layers) x = &layer == &layers.back() ? layer(x) : at::silu(layer(x));
    return x;
  };
  return nn::recomputable(forward, {(2 * picture - 1).to(layers[0].weight.scalar_type())});
}

Guidance::Guidance(const nn::Weights& weights, const GuidanceConfig& config, const NetworkConfig& texture,
                   at::Device device)
    : config_(config),
      texture_(texture),
      weights_(weights_for(config, texture.process.timesteps).to(device)),
      image_(weights / "image", 3, config.block_width, texture.width) {
  if (config.global_prior) global_.emplace(weights / "global", 1, config.block_width, texture.width);
  if (config.consistent_prior) consistent_.emplace(weights / "consistent", 1, config.block_width, texture.width);
  if (config.concatenate) {
    const int64_t blocks = 1 + (global_ ? 1 : 0) + (consistent_ ? 1 : 0);
    join_.emplace(weights / "join", blocks * texture.width, texture.width,
                  nn::ConvSettings{.kernel = 1, .has_bias = false});
  }
  encoder_.emplace(weights / "encoder", texture);
  for (int64_t i = 0; i < 2 * texture.depth; ++i)
    skips_.emplace_back(weights / "skips" / i, texture.width << (i / 2), texture.width << (i / 2), kZero);
  middle_ = {weights / "middle", texture.width << texture.depth, texture.width << texture.depth, kZero};
}

Tensor Guidance::fuse(const State& state, const Priors& priors) const {
  std::vector parts{image_(padded(state.end, texture_))};
  const std::vector<Tensor> weights = look_up(weights_.to(parts[0].scalar_type()), state.t);
  if (global_) parts.push_back((*global_)(padded(priors.global, texture_)) * weights[0]);
  if (consistent_) parts.push_back((*consistent_)(padded(priors.consistent, texture_)) * weights[1]);
  return join_ ? (*join_)(at::cat(parts, -1)) : *std::ranges::fold_left_first(parts, std::plus());
}

Features Guidance::operator()(const State& state, const Priors& priors) const {
  Features features = (*encoder_)(state, fuse(state, priors));
  for (const auto& [skip, layer] : std::views::zip(features.skips, skips_)) skip = layer(skip);
  features.middle = middle_(features.middle);
  return features;
}

nn::Source guidance_from(const nn::Source& texture, Random random) {
  return {[texture, fresh = nn::he_source(random)](const std::string& name, const nn::Shape& shape, nn::Init init) {
    return name.starts_with(kCopied) ? texture.get(name.substr(kCopied.size()), shape, init)
                                     : fresh.get(name, shape, init);
  }};
}

}  // namespace mcr::bridge
