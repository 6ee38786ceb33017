#include "sdxl/controlnet.h"

#include <ranges>

namespace mcr::sdxl {

namespace {

std::vector<nn::Conv2d> hint_network(const nn::Weights& hint, const ControlNetConfig& config) {
  const std::vector<int64_t>& widths = config.hint_widths;
  std::vector<nn::Conv2d> layers;
  layers.emplace_back(hint / "conv_in", 3, widths[0]);
  for (size_t i = 0; i + 1 < widths.size(); ++i) {
    layers.emplace_back(hint / "blocks" / (2 * i), widths[i], widths[i]);
    layers.emplace_back(hint / "blocks" / (2 * i + 1), widths[i], widths[i + 1], nn::ConvSettings{.stride = 2});
  }
  layers.emplace_back(hint / "conv_out", widths.back(), config.encoder.levels[0].width,
                      nn::ConvSettings{.starts_at_zero = true});
  return layers;
}

}  // namespace

ControlNet::ControlNet(const nn::Weights& weights, const ControlNetConfig& config, Text text)
    : controlnet_cond_embedding_(hint_network(weights / "controlnet_cond_embedding", config)),
      encoder_(weights, config.encoder, text) {
  const nn::ConvSettings zero{.kernel = 1, .starts_at_zero = true};
  for (const int64_t width : config.encoder.skip_widths()) {
    controlnet_down_blocks_.emplace_back(weights / "controlnet_down_blocks" / controlnet_down_blocks_.size(), width,
                                         width, zero);
  }
  const int64_t width = config.encoder.levels.back().width;
  controlnet_mid_block_ = {weights / "controlnet_mid_block", width, width, zero};
}

Tensor ControlNet::embed_hint(const Tensor& hint) const {
  Tensor x = hint;
  for (const nn::Conv2d& layer : controlnet_cond_embedding_)
    x = &layer == &controlnet_cond_embedding_.back() ? layer(x) : at::silu(layer(x));
  return x;
}

Features ControlNet::operator()(const Tensor& latent, const Conditioning& conditioning,
                                const Tensor& embedded_hint) const {
  Features features = encoder_(latent, conditioning, embedded_hint);
  for (auto [skip, block] : std::views::zip(features.skips, controlnet_down_blocks_)) skip = block(skip);
  features.middle = controlnet_mid_block_(features.middle);
  return features;
}

Features steer(const Features& unet, const Features& control, double scale) {
  const int64_t batch = control.middle.size(0);
  const auto add = [&](const Tensor& own, const Tensor& residual) {
    return at::add(repeat_to(own, batch), residual, scale);
  };
  Features result{.middle = add(unet.middle, control.middle), .time = repeat_to(unet.time, batch)};
  result.skips.assign_range(std::views::zip_transform(add, unet.skips, control.skips));
  return result;
}

nn::Component controlnet_from_unet(const nn::Component& unet, int64_t latent_factor, Random random) {
  const auto get = [copied = unet.source, fresh = nn::he_source(random)](const std::string& name,
                                                                         const nn::Shape& shape, nn::Init init) {
    return (name.starts_with("controlnet_") ? fresh : copied).get(name, shape, init);
  };
  return {controlnet_config_for(unet.config, latent_factor), {get}};
}

void check_fit(const nn::Component& controlnet, const nn::Component& unet, int64_t latent_factor) {
  const ControlNetConfig own(controlnet.config);
  const EncoderConfig base = UNetConfig(unet.config).encoder;
  const auto require = [&](bool fits, const std::string& key) {
    if (!fits) controlnet.config.reject(key, "does not fit the base, " + unet.config.origin());
  };
  require(own.encoder.skip_widths() == base.skip_widths(), "block_out_channels");
  require(own.encoder.latent_channels == base.latent_channels, "in_channels");
  require(own.encoder.text_width == base.text_width, "cross_attention_dim");
  require(own.encoder.pooled_width == base.pooled_width, "projection_class_embeddings_input_dim");
  require(own.hint_factor() == latent_factor, "conditioning_embedding_out_channels");
}

}  // namespace mcr::sdxl
