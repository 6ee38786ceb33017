#include "sdxl/unet_config.h"

#include <bit>

namespace mcr::sdxl {
namespace {

using nlohmann::json;

/// Which of the blocks have attention. `kind` is "Down" or "Up".
std::vector<bool> read_block_types(io::ModelConfig& config, const std::string& key, const std::string& kind,
                                   size_t count) {
  const std::string plain = kind + "Block2D";
  std::vector<bool> attention;
  for (const std::string& type : config.get<std::vector<std::string>>(key, {})) {
    if (type != plain && type != "CrossAttn" + plain)
      config.reject(key, fmt::format("is not implemented; only {0} and CrossAttn{0}", plain));
    attention.push_back(type != plain);
  }
  if (attention.size() != count) config.reject(key, "must have one entry for each of block_out_channels");
  return attention;
}

/// The keys that both classes have in diffusers.
const std::vector<std::string>& shared_keys() {
  static const std::vector<std::string> keys{"act_fn",
                                             "addition_embed_type",
                                             "addition_time_embed_dim",
                                             "attention_head_dim",
                                             "block_out_channels",
                                             "cross_attention_dim",
                                             "down_block_types",
                                             "flip_sin_to_cos",
                                             "freq_shift",
                                             "in_channels",
                                             "layers_per_block",
                                             "norm_eps",
                                             "norm_num_groups",
                                             "projection_class_embeddings_input_dim",
                                             "transformer_layers_per_block",
                                             "use_linear_projection"};
  return keys;
}

}  // namespace

EncoderConfig::EncoderConfig(io::ModelConfig& config)
    : latent_channels(config.size("in_channels", 4)),
      groups(config.size("norm_num_groups", 32)),
      eps(config.get("norm_eps", 1e-5)),
      text_width(config.size("cross_attention_dim", 1280)),
      flip_sin_to_cos(config.get("flip_sin_to_cos", true)),
      freq_shift(config.get("freq_shift", 0.0)) {
  if (config.get<std::string>("addition_embed_type", "") != "text_time") config.reject("addition_embed_type", kNotSdxl);
  if (config.json().contains("num_control_type")) config.reject("num_control_type", kUnion);
  if (!config.get("use_linear_projection", false))
    config.reject("use_linear_projection", "is not implemented; only true");
  config.only({{"act_fn", "silu"},
               {"downsample_padding", 1},
               {"mid_block_scale_factor", 1},
               {"mid_block_type", "UNetMidBlock2DCrossAttn"},
               {"only_cross_attention", false},
               {"resnet_time_scale_shift", "default"}});
  if (config.json().contains("mid_block_type") && config.json()["mid_block_type"].is_null()) {
    config.reject("mid_block_type", "is not implemented; a middle block is needed");
  }
  // Fused attention always sums in float32; the other key belongs to embeddings that are refused above.
  config.without_effect({"upcast_attention", "addition_embed_type_num_heads"});

  size_embedding_width = config.size("addition_time_embed_dim", 0);
  pooled_width = config.size("projection_class_embeddings_input_dim", 0) - 6 * size_embedding_width;
  if (text_width == 1280 && pooled_width + size_embedding_width == 1280)  // five size values, and one text encoder
    config.reject("projection_class_embeddings_input_dim", "belongs to SDXL's refiner; use a base");
  if (pooled_width <= 0)
    config.reject("projection_class_embeddings_input_dim", "leaves no room for six size values and the text");
  if (size_embedding_width % 2 != 0) config.reject("addition_time_embed_dim", "must be even");

  const auto widths = config.sizes("block_out_channels", {320, 640, 1280, 1280});
  const size_t count = widths.size();
  const auto layers = config.sizes("layers_per_block", {2}, count);
  // Despite its name, attention_head_dim is the number of heads.
  const auto heads = config.sizes("num_attention_heads", config.sizes("attention_head_dim", {8}, count), count);
  const auto depths = config.sizes("transformer_layers_per_block", {1}, count);
  const auto attention = read_block_types(config, "down_block_types", "Down", count);
  for (size_t i = 0; i < count; ++i) {
    if (widths[i] % groups != 0 || widths[i] % heads[i] != 0 || widths[0] % 2 != 0) {
      config.reject("block_out_channels", "must be even multiples of the numbers of groups and of heads");
    }
    levels.push_back({widths[i], layers[i], heads[i], depths[i], attention[i]});
  }
}

std::vector<int64_t> EncoderConfig::skip_widths() const {
  std::vector<int64_t> widths{levels[0].width};
  for (const Level& level : levels)
    widths.insert(widths.end(), level.layers + (&level != &levels.back() ? 1 : 0), level.width);
  return widths;
}

UNetConfig::UNetConfig(io::ModelConfig config)
    : encoder(config), up_attention(read_block_types(config, "up_block_types", "Up", encoder.levels.size())) {
  if (config.size("out_channels", 4) != encoder.latent_channels) {
    config.reject("in_channels",
                  "belongs to an inpainting U-Net; use an ordinary SDXL, since the ControlNet does the inpainting");
  }
  config.only({{"_class_name", "UNet2DConditionModel"},
               {"attention_type", "default"},
               {"center_input_sample", false},
               {"class_embeddings_concat", false},
               {"conv_in_kernel", 3},
               {"conv_out_kernel", 3},
               {"dropout", 0},
               {"dual_cross_attention", false},
               {"mid_block_only_cross_attention", false},
               {"resnet_out_scale_factor", 1},
               {"resnet_skip_time_act", false},
               {"time_embedding_type", "positional"}});
  config.without_effect({"sample_size"});
  config.finish();
}

ControlNetConfig::ControlNetConfig(io::ModelConfig config)
    : encoder(config), hint_widths(config.sizes("conditioning_embedding_out_channels", {16, 32, 96, 256})) {
  config.only({{"_class_name", "ControlNetModel"},
               {"conditioning_channels", 3},
               {"controlnet_conditioning_channel_order", "rgb"},
               {"global_pool_conditions", false}});
  config.finish();
}

io::ModelConfig controlnet_config_for(const io::ModelConfig& unet, int64_t latent_factor) {
  json config = {{"_class_name", "ControlNetModel"}, {"_diffusers_version", "0.35.2"}};
  for (const std::string& key : shared_keys()) {
    if (unet.json().contains(key)) config[key] = unet.json()[key];
  }
  if (!unet.json().value("num_attention_heads", json()).is_null())
    config["attention_head_dim"] = unet.json()["num_attention_heads"];

  // diffusers' widths for a VAE that shrinks by 8. Each halving of the picture takes one of them.
  std::vector<int64_t> widths{16, 32, 96, 256};
  widths.resize(std::bit_width(static_cast<uint64_t>(latent_factor)), 256);
  // A small U-Net needs no hint network wider than its own first level.
  for (int64_t& width : widths) width = std::min(width, UNetConfig(unet).encoder.levels[0].width);
  config["conditioning_embedding_out_channels"] = widths;
  return {config, "the ControlNet made from " + unet.origin()};
}

}  // namespace mcr::sdxl
