#include "sdxl/vae.h"

#include <ranges>

namespace mcr::sdxl {
namespace {

nn::GroupNorm final_norm(const nn::Weights& weights, int64_t width, const VaeConfig& config) {
  return {weights / "conv_norm_out", width, {.groups = config.groups, .eps = 1e-6, .silu = true}};
}

VaeBlock make_block(const nn::Weights& weights, int64_t layers, int64_t in, int64_t out, const VaeConfig& config) {
  VaeBlock block;
  for (int64_t i = 0; i < layers; ++i)
    block.resnets.emplace_back(weights / "resnets" / i, i == 0 ? in : out, out, config.resnet());
  return block;
}

}  // namespace

VaeConfig::VaeConfig(io::ModelConfig config)
    : widths(config.sizes("block_out_channels", {64})),
      layers(config.size("layers_per_block", 1)),
      groups(config.size("norm_num_groups", 32)),
      latent_channels(config.size("latent_channels", 4)),
      scaling_factor(config.get("scaling_factor", 0.18215)),
      attention(config.get("mid_block_add_attention", true)) {
  config.only({{"_class_name", "AutoencoderKL"},
               {"act_fn", "silu"},
               {"in_channels", 3},
               {"out_channels", 3},
               {"use_quant_conv", true},
               {"use_post_quant_conv", true},
               {"shift_factor", 0},
               {"down_block_types", std::vector<std::string>(widths.size(), "DownEncoderBlock2D")},
               {"up_block_types", std::vector<std::string>(widths.size(), "UpDecoderBlock2D")}});
  config.without_effect({"sample_size", "force_upcast"});  // upcasting is from fp16, which is never used
  config.finish();
  for (const int64_t width : widths) {
    if (width % groups != 0) config.reject("block_out_channels", "must be multiples of norm_num_groups");
  }
}

VaeMiddle::VaeMiddle(const nn::Weights& weights, const VaeConfig& config)
    : first_(weights / "resnets.0", config.widths.back(), config.widths.back(), config.resnet()),
      second_(weights / "resnets.1", config.widths.back(), config.widths.back(), config.resnet()) {
  if (!config.attention) return;
  const nn::Weights place = weights / "attentions.0";
  const int64_t width = config.widths.back();
  attention_ = Attention{{place / "group_norm", width, {.groups = config.groups, .eps = 1e-6}},
                         {place, {"to_q.", "to_k.", "to_v."}, width, width, true},
                         {place / "to_out.0", width, width}};
}

Tensor VaeMiddle::operator()(const Tensor& input) const {
  Tensor x = first_(input);
  if (attention_) {
    const Tensor attended = nn::self_attention(attention_->qkv(attention_->group_norm(x).flatten(1, 2)), 1);
    x = x + attention_->to_out(attended).view_as(x);
  }
  return second_(x);
}

VaeEncoder::VaeEncoder(const nn::Weights& weights, const VaeConfig& config)
    : scaling_factor_(config.scaling_factor),
      conv_in_(weights / "encoder.conv_in", 3, config.widths[0]),
      mid_block_(weights / "encoder.mid_block", config),
      conv_norm_out_(final_norm(weights / "encoder", config.widths.back(), config)),
      conv_out_(weights / "encoder.conv_out", config.widths.back(), 2 * config.latent_channels),
      quant_conv_(weights / "quant_conv", 2 * config.latent_channels, 2 * config.latent_channels, {.kernel = 1}) {
  int64_t in = config.widths[0];
  for (const int64_t width : config.widths) {
    const nn::Weights place = weights / "encoder.down_blocks" / down_blocks_.size();
    VaeBlock& block =
        down_blocks_.emplace_back(make_block(place, config.layers, std::exchange(in, width), width, config));
    if (down_blocks_.size() == config.widths.size()) break;
    block.sampler.emplace(place / "downsamplers.0.conv", width, width, nn::ConvSettings{.stride = 2, .padded = false});
  }
}

Tensor VaeEncoder::moments(const Tensor& image) const {
  Tensor x = conv_in_(image);
  for (const VaeBlock& block : down_blocks_) {
    for (const Resnet& resnet : block.resnets) x = resnet(x);
    if (block.sampler) x = (*block.sampler)(at::constant_pad_nd(x, {0, 0, 0, 1, 0, 1}));  // right and bottom only
  }
  return quant_conv_(conv_out_(conv_norm_out_(mid_block_(x))));
}

Tensor VaeEncoder::operator()(const Tensor& image) const {
  return moments(image).chunk(2, -1)[0].to(at::kFloat).contiguous() * scaling_factor_;
}

VaeDecoder::VaeDecoder(const nn::Weights& weights, const VaeConfig& config)
    : scaling_factor_(config.scaling_factor),
      post_quant_conv_(weights / "post_quant_conv", config.latent_channels, config.latent_channels, {.kernel = 1}),
      conv_in_(weights / "decoder.conv_in", config.latent_channels, config.widths.back()),
      mid_block_(weights / "decoder.mid_block", config),
      conv_norm_out_(final_norm(weights / "decoder", config.widths[0], config)),
      conv_out_(weights / "decoder.conv_out", config.widths[0], 3) {
  int64_t in = config.widths.back();
  for (const int64_t width : std::views::reverse(config.widths)) {
    const nn::Weights place = weights / "decoder.up_blocks" / up_blocks_.size();
    VaeBlock& block =
        up_blocks_.emplace_back(make_block(place, config.layers + 1, std::exchange(in, width), width, config));
    if (up_blocks_.size() < config.widths.size()) block.sampler.emplace(place / "upsamplers.0.conv", width, width);
  }
}

Tensor VaeDecoder::operator()(const Tensor& latent) const {
  Tensor x = mid_block_(conv_in_(post_quant_conv_((latent / scaling_factor_).to(conv_in_.bias.dtype()))));
  for (const VaeBlock& block : up_blocks_) {
    for (const Resnet& resnet : block.resnets) x = resnet(x);
    if (block.sampler) x = (*block.sampler)(ops::upsample(x, 2 * x.size(1), 2 * x.size(2)));
  }
  return conv_out_(conv_norm_out_(x));
}

}  // namespace mcr::sdxl
