#include "sdxl/encoder.h"

#include <ranges>

namespace mcr::sdxl {

Tensor repeat_to(const Tensor& x, int64_t batch) {
  if (x.size(0) == batch) return x;
  std::vector<int64_t> shape = x.sizes().vec();
  shape.insert(shape.begin() + 1, batch / x.size(0));
  return x.unsqueeze(1).expand(shape).contiguous().flatten(0, 1);
}

Layer::Layer(const nn::Weights& block, size_t index, int64_t in, const EncoderConfig& config,
             const EncoderConfig::Level& level, Text text)
    : resnet(block / "resnets" / index, in, level.width, config.resnet()) {
  if (level.attention) attention.emplace(block / "attentions" / index, config.transformer(level, text));
}

Tensor Layer::operator()(const Tensor& x, const Tensor& time, const TextContext& text) const {
  return attention ? (*attention)(resnet(x, time), text) : resnet(x, time);
}

Encoder::Embedding::Embedding(const nn::Weights& weights, int64_t in, int64_t out)
    : linear_1(weights / "linear_1", in, out), linear_2(weights / "linear_2", out, out) {}

Encoder::Encoder(const nn::Weights& weights, const EncoderConfig& config, Text text)
    : config_(config),
      time_embedding_(weights / "time_embedding", config.levels[0].width, config.time_width()),
      add_embedding_(weights / "add_embedding", config.pooled_width + 6 * config.size_embedding_width,
                     config.time_width()),
      conv_in_(weights / "conv_in", config.latent_channels, config.levels[0].width) {
  int64_t width = config.levels[0].width;
  for (const EncoderConfig::Level& level : config.levels) {
    const nn::Weights place = weights / "down_blocks" / down_blocks_.size();
    Block& block = down_blocks_.emplace_back();
    for (int64_t i = 0; i < level.layers; ++i)
      block.layers.emplace_back(place, i, std::exchange(width, level.width), config, level, text);
    if (&level != &config.levels.back())
      block.downsampler.emplace(place / "downsamplers.0.conv", width, width, nn::ConvSettings{.stride = 2});
  }
  EncoderConfig::Level middle = config.levels.back();
  for (const bool attention : {true, false}) {
    middle.attention = attention;
    mid_block_.emplace_back(weights / "mid_block", mid_block_.size(), width, config, middle, text);
  }
}

Tensor Encoder::sinusoid(const Tensor& values, int64_t width) const {
  const int64_t half = width / 2;
  const Tensor exponents =
      at::arange(half, values.options()) * -std::log(10000.0) / (static_cast<double>(half) - config_.freq_shift);
  const Tensor angles = values.unsqueeze(-1) * exponents.exp();
  const Tensor waves =
      config_.flip_sin_to_cos ? at::cat({angles.cos(), angles.sin()}, -1) : at::cat({angles.sin(), angles.cos()}, -1);
  return waves.flatten(1);
}

Tensor Encoder::embed(const Conditioning& conditioning, at::ScalarType dtype) const {
  const Tensor sizes = sinusoid(conditioning.time_ids, config_.size_embedding_width).to(dtype);
  const Tensor added = conditioning.pooled.defined() ? at::cat({conditioning.pooled, sizes}, 1)
                                                     : at::constant_pad_nd(sizes, {config_.pooled_width, 0});
  return at::silu(time_embedding_(sinusoid(conditioning.timestep, config_.levels[0].width).to(dtype)) +
                  add_embedding_(added));
}

Features Encoder::outer(const Tensor& latent, const Conditioning& conditioning, const Tensor& hint) const {
  const int64_t batch = (hint.defined() ? hint : latent).size(0);
  Features features{.skips = {conv_in_(repeat_to(latent, batch), hint)},
                    .time = repeat_to(embed(conditioning, latent.scalar_type()), batch)};
  for (const Layer& layer : down_blocks_[0].layers)
    features.skips.push_back(layer(features.skips.back(), features.time, *conditioning.text));
  return features;
}

Features Encoder::operator()(const Tensor& latent, const Conditioning& conditioning, const Tensor& hint) const {
  Features features = outer(latent, conditioning, hint);
  Tensor x = features.skips.back();
  for (const auto& [above, block] : down_blocks_ | std::views::pairwise) {
    x = features.skips.emplace_back((*above.downsampler)(x));
    for (const Layer& layer : block.layers)
      x = features.skips.emplace_back(layer(x, features.time, *conditioning.text));
  }
  for (const Layer& layer : mid_block_) x = layer(x, features.time, *conditioning.text);
  features.middle = x;
  return features;
}

}  // namespace mcr::sdxl
