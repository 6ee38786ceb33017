#include "sdxl/original_names.h"

#include <fmt/format.h>

#include <optional>
#include <string_view>

namespace mcr::sdxl {
namespace {

using Table = std::initializer_list<std::pair<std::string_view, std::string_view>>;

constexpr int kBlocksInLevel = 3;  // SDXL has two layers, and then a downsampler or a third layer

bool strip(std::string& name, std::string_view start) {
  if (!name.starts_with(start)) return false;
  name.erase(0, start.size());
  return true;
}

/// Takes "{start}{number}_" off the front, and gives the number.
std::optional<int> strip_numbered(std::string& name, std::string_view start) {
  const size_t end = name.find_first_not_of("0123456789", start.size());
  if (!name.starts_with(start) || end == start.size() || end > start.size() + 3 || name[end] != '_')
    return std::nullopt;
  const int number = std::stoi(name.substr(start.size()));
  name.erase(0, end + 1);
  return number;
}

/// Replaces the first of the table's entries that the name begins with.
std::string with_start(std::string name, Table table) {
  for (const auto& [from, to] : table) {
    if (strip(name, from)) return name.insert(0, to);
  }
  return name;
}

/// The layer of this index in a block. Its part 0 is the ResNet, and 1 the attention.
std::string layer_name(std::string name, int index) {
  if (strip(name, "1_")) return fmt::format("attentions_{}_{}", index, name);
  return fmt::format("resnets_{}_{}", index,
                     with_start(name, {{"0_in_layers_0_", "norm1_"},
                                       {"0_in_layers_2_", "conv1_"},
                                       {"0_emb_layers_1_", "time_emb_proj_"},
                                       {"0_out_layers_0_", "norm2_"},
                                       {"0_out_layers_3_", "conv2_"},
                                       {"0_skip_connection_", "conv_shortcut_"}}));
}

std::string vae_resnet_name(std::string name, int index) {
  return fmt::format("resnets_{}_{}", index, with_start(std::move(name), {{"nin_shortcut_", "conv_shortcut_"}}));
}

/// A name within the VAE's encoder or decoder.
std::string vae_half_name(std::string name, int levels) {
  const std::optional<int> down = strip_numbered(name, "down_");
  if (const std::optional<int> level = down ? down : strip_numbered(name, "up_")) {
    const std::optional<int> index = strip_numbered(name, "block_");
    return fmt::format("{}_blocks_{}_{}", down ? "down" : "up", down ? *level : levels - 1 - *level,
                       index ? vae_resnet_name(name, *index)
                             : with_start(name, {{"downsample_", "downsamplers_0_"}, {"upsample_", "upsamplers_0_"}}));
  }
  if (const auto index = strip_numbered(name, "mid_block_")) return "mid_block_" + vae_resnet_name(name, *index - 1);
  if (strip(name, "mid_attn_1_") || strip(name, "mid_block_attentions_0_")) {
    return "mid_block_attentions_0_" + with_start(name, {{"norm_", "group_norm_"},
                                                         {"q_", "to_q_"},
                                                         {"k_", "to_k_"},
                                                         {"v_", "to_v_"},
                                                         {"proj_out_", "to_out_0_"},
                                                         // as diffusers once named them
                                                         {"query_", "to_q_"},
                                                         {"key_", "to_k_"},
                                                         {"value_", "to_v_"},
                                                         {"proj_attn_", "to_out_0_"}});
  }
  return with_start(name, {{"norm_out_", "conv_norm_out_"}});
}

}  // namespace

std::string unet_name(std::string name) {
  name = with_start(name, {{"time_embed_0_", "time_embedding_linear_1_"},
                           {"time_embed_2_", "time_embedding_linear_2_"},
                           {"label_emb_0_0_", "add_embedding_linear_1_"},
                           {"label_emb_0_2_", "add_embedding_linear_2_"},
                           {"input_blocks_0_0_", "conv_in_"},
                           {"out_0_", "conv_norm_out_"},
                           {"out_2_", "conv_out_"},
                           {"middle_block_out_0_", "controlnet_mid_block_"},
                           {"input_hint_block_0_", "controlnet_cond_embedding_conv_in_"},
                           {"input_hint_block_14_", "controlnet_cond_embedding_conv_out_"}});
  if (const auto block = strip_numbered(name, "input_blocks_")) {
    const auto [level, index] = std::div(*block - 1, kBlocksInLevel);
    return fmt::format("down_blocks_{}_{}", level,
                       strip(name, "0_op_") ? "downsamplers_0_conv_" + name : layer_name(name, index));
  }
  if (const auto block = strip_numbered(name, "output_blocks_")) {
    const auto [level, index] = std::div(*block, kBlocksInLevel);
    const bool upsamples = strip(name, "1_conv_") || strip(name, "2_conv_");
    return fmt::format("up_blocks_{}_{}", level, upsamples ? "upsamplers_0_conv_" + name : layer_name(name, index));
  }
  if (const auto part = strip_numbered(name, "middle_block_"))
    return "mid_block_" + layer_name(fmt::format("{}_{}", *part % 2, name), *part / 2);
  if (const auto index = strip_numbered(name, "input_hint_block_"))  // every other one is an activation
    return fmt::format("controlnet_cond_embedding_blocks_{}_{}", *index / 2 - 1, name);
  if (const auto index = strip_numbered(name, "zero_convs_"))
    return fmt::format("controlnet_down_blocks_{}_{}", *index, with_start(name, {{"0_", ""}}));
  return name;
}

std::string vae_name(std::string name, int levels) {
  for (const char* half : {"encoder_", "decoder_"}) {
    if (strip(name, half)) return half + vae_half_name(name, levels);
  }
  return name;
}

std::string clip_name(std::string name) {
  strip(name, "transformer_");
  strip(name, "text_model_");
  if (const auto layer = strip_numbered(name, "resblocks_")) {
    return fmt::format(
        "encoder_layers_{}_{}", *layer,
        with_start(
            name,
            {{"ln_", "layer_norm"}, {"attn_", "self_attn_"}, {"mlp_c_fc_", "mlp_fc1_"}, {"mlp_c_proj_", "mlp_fc2_"}}));
  }
  return with_start(name, {{"positional_embedding", "embeddings_position_embedding_weight"},
                           {"token_embedding_", "embeddings_token_embedding_"},
                           {"ln_final_", "final_layer_norm_"}});
}

}  // namespace mcr::sdxl
