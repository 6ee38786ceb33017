#include "sdxl/unet.h"

namespace mcr::sdxl {

Decoder::Decoder(const nn::Weights& weights, const UNetConfig& config, Text text) {
  const EncoderConfig& encoder = config.encoder;
  std::vector<int64_t> skips = encoder.skip_widths();
  int64_t width = encoder.levels.back().width;
  for (size_t index = 0; index < encoder.levels.size(); ++index) {
    EncoderConfig::Level level = encoder.levels[encoder.levels.size() - 1 - index];
    level.attention = config.up_attention[index];
    const nn::Weights place = weights / "up_blocks" / index;
    Block& block = up_blocks_.emplace_back();
    for (int64_t i = 0; i <= level.layers; ++i) {
      block.layers.emplace_back(place, i, std::exchange(width, level.width) + skips.back(), encoder, level, text);
      skips.pop_back();
    }
    if (!skips.empty()) block.upsampler.emplace(place / "upsamplers.0.conv", width, width);
  }
  conv_norm_out_ = {weights / "conv_norm_out", width, {.groups = encoder.groups, .eps = encoder.eps, .silu = true}};
  conv_out_ = {weights / "conv_out", width, encoder.latent_channels};
}

void Decoder::Block::operator()(Features& features, const TextContext& text) const {
  auto& [skips, x, time] = features;
  for (const Layer& layer : layers) {
    x = layer(at::cat({x, skips.back()}, -1), time, text);
    skips.pop_back();
  }
  // To the size of the next skip, which is not twice this one's if it is odd.
  if (upsampler) x = (*upsampler)(ops::upsample(x, skips.back().size(1), skips.back().size(2)));
}

Features Decoder::inner(Features features, const TextContext& text) const {
  for (size_t i = 0; i + 1 < up_blocks_.size(); ++i) up_blocks_[i](features, text);
  return features;
}

Tensor Decoder::outer(Features features, const TextContext& text) const {
  up_blocks_.back()(features, text);
  return conv_out_(conv_norm_out_(features.middle));
}

UNet::UNet(const nn::Weights& weights, const UNetConfig& config, Text text)
    : encoder(weights.role() == nn::Role::Frozen ? weights.as(nn::Role::Inference) : weights, config.encoder, text),
      decoder(weights, config, text) {}

}  // namespace mcr::sdxl
