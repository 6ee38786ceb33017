#include "sdxl/single_file.h"

#include "sdxl/networks.h"
#include "sdxl/original_names.h"
#include "sdxl/renamed.h"
#include "sdxl/vae.h"

namespace mcr::sdxl {
namespace {

using nlohmann::json;

constexpr int64_t kHeadWidth = 64;

bool has_prefix(const Tensors& tensors, const std::string& prefix) {
  const auto first = tensors.lower_bound(prefix);
  return first != tensors.end() && first->first.starts_with(prefix);
}

/// `prefix` if any tensor has it.
std::string optional_prefix(const Tensors& tensors, const std::string& prefix) {
  return has_prefix(tensors, prefix) ? prefix : "";
}

json encoder_config(const Renamed& network, const char* class_name) {
  if (!network.has("add_embedding_linear_1_weight")) refuse("{}: {}", network.origin(), kNotSdxl);
  const std::string middle = "mid_block_attentions_0_transformer_blocks_";
  json config = {{"_class_name", class_name},
                 {"addition_embed_type", "text_time"},
                 {"addition_time_embed_dim", 256},
                 {"use_linear_projection", true},
                 {"in_channels", network.extent("conv_in_weight", 1)},
                 {"cross_attention_dim", network.extent(middle + "0_attn2_to_k_weight", 1)},
                 {"projection_class_embeddings_input_dim", network.extent("add_embedding_linear_1_weight", 1)}};
  for (int level = 0; level < std::max(1, network.count("down_blocks_{}_resnets_0_conv1_weight")); ++level) {
    const std::string block = fmt::format("down_blocks_{}_", level);
    const int64_t width = network.extent(block + "resnets_0_conv1_weight", 0);
    const int depth = network.count(block + "attentions_0_transformer_blocks_{}_norm1_weight");
    config["block_out_channels"].push_back(width);
    config["attention_head_dim"].push_back(width / kHeadWidth);
    config["transformer_layers_per_block"].push_back(std::max(depth, 1));
    config["down_block_types"].push_back(depth > 0 ? "CrossAttnDownBlock2D" : "DownBlock2D");
  }
  config["transformer_layers_per_block"].back() = network.count(middle + "{}_norm1_weight");
  return config;
}

/// With these settings, or else with SDXL's.
nn::Component vae_in(const std::string& origin, Tensors tensors, std::optional<io::ModelConfig> config) {
  const std::string prefix = optional_prefix(tensors, "first_stage_model.");
  std::erase_if(tensors, [&](const auto& entry) {  // left from its training
    return entry.first.starts_with(prefix + "loss.") || entry.first.starts_with(prefix + "model_ema.");
  });
  const int levels = Renamed(origin, tensors, prefix, std::identity()).count("decoder_up_{}_block_0_conv1_weight");
  const Renamed network(origin, tensors, prefix, std::bind_back(vae_name, levels));
  if (!network.has("post_quant_conv_weight")) refuse("{}: holds no VAE of SDXL's kind", origin);
  json settings = {{"scaling_factor", kSdxlLatentScale},
                   {"latent_channels", network.extent("post_quant_conv_weight", 0)},
                   {"layers_per_block", network.count("encoder_down_blocks_0_resnets_{}_conv1_weight")}};
  for (int level = 0; level < network.count("encoder_down_blocks_{}_resnets_0_conv1_weight"); ++level) {
    settings["block_out_channels"].push_back(
        network.extent(fmt::format("encoder_down_blocks_{}_resnets_0_conv1_weight", level), 0));
  }
  nn::Component vae = network.component(settings);
  if (config) vae.config = *config;
  network.check_all_used([config = VaeConfig(vae.config)](const nn::Weights& weights) {
    const VaeEncoder encoder(weights, config);
    const VaeDecoder decoder(weights, config);
  });
  return vae;
}

/// OpenCLIP joins the three projections of an attention, and multiplies by its last matrix from the other side.
Tensors as_transformers_has_it(const std::string& name, const Tensor& tensor) {
  if (name == "text_projection" && tensor.dim() == 2) return {{"text_projection_weight", tensor.t()}};
  const size_t place = name.find("in_proj");
  if (place == std::string::npos || tensor.dim() == 0) return {{name, tensor}};
  Tensors parts;
  for (const auto& [letter, part] : std::views::zip(std::array{"q", "k", "v"}, tensor.chunk(3)))
    parts[std::string(name).replace(place, 2, letter)] = part;
  return parts;
}

std::optional<io::ModelConfig> config_of(const io::fs::path& place) {
  const io::fs::path folder = settings_folder(place);
  if (folder.empty() || !io::fs::exists(folder / "config.json")) return std::nullopt;
  return io::ModelConfig(folder / "config.json");
}

}  // namespace

Checkpoint::Checkpoint(const io::WeightFiles& file) : origin_(file.path()), tensors_(file.all()) {
  if (!has_prefix(tensors_, "model.diffusion_model.input_blocks."))
    refuse("{}: is not a whole SDXL checkpoint: it has no model.diffusion_model.input_blocks", origin_);
  // Only these marks tell such a model from an ordinary one.
  const auto stated = file.metadata().find("modelspec.prediction_type");
  if (tensors_.contains("v_pred") || tensors_.contains("ztsnr") || has_prefix(tensors_, "edm_") ||
      (stated != file.metadata().end() && !stated->second.starts_with("eps"))) {
    refuse("{}: {}", origin_, kNotEpsilon);
  }
}

nn::Component Checkpoint::unet() const {
  const Renamed network(origin_, tensors_, "model.diffusion_model.", unet_name);
  json config = encoder_config(network, "UNet2DConditionModel");
  config["out_channels"] = network.extent("conv_out_weight", 0);
  for (size_t level = 0; level < config["block_out_channels"].size(); ++level) {
    const bool attends = network.has(fmt::format("up_blocks_{}_attentions_0_norm_weight", level));
    config["up_block_types"].push_back(attends ? "CrossAttnUpBlock2D" : "UpBlock2D");
  }
  nn::Component unet = network.component(config);
  network.check_all_used([&](const nn::Weights& weights) { UNet(weights, UNetConfig(unet.config), Text::Prompted); });
  return unet;
}

nn::Component Checkpoint::vae() const {
  if (!has_prefix(tensors_, "first_stage_model.")) refuse("{}: has no VAE; give one with --vae", origin_);
  return vae_in(origin_, tensors_, std::nullopt);
}

nn::Component Checkpoint::text_encoder(int index) const {
  const std::string prefix = index == 0 ? "conditioner.embedders.0." : "conditioner.embedders.1.model.";
  if (!has_prefix(tensors_, prefix)) refuse("{}: has no text encoders, so it takes no prompt or caption", origin_);
  Renamed network(origin_, tensors_, prefix, clip_name);
  network.reshape(as_transformers_has_it);
  const int64_t width = network.extent("embeddings_token_embedding_weight", 1);
  return network.component({{"hidden_size", width},
                            {"hidden_act", index == 0 ? "quick_gelu" : "gelu"},
                            {"eos_token_id", 2},
                            {"num_attention_heads", width / kHeadWidth},
                            {"num_hidden_layers", network.count("encoder_layers_{}_mlp_fc1_weight")},
                            {"intermediate_size", network.extent("encoder_layers_0_mlp_fc1_weight", 0)},
                            {"vocab_size", network.extent("embeddings_token_embedding_weight", 0)},
                            {"projection_dim", index == 0 ? width : network.extent("text_projection_weight", 0)}});
}

io::ModelConfig Checkpoint::scheduler() const {
  return {{{"_class_name", "EulerDiscreteScheduler"},
           {"beta_schedule", "scaled_linear"},
           {"beta_start", 0.00085},
           {"beta_end", 0.012},
           {"set_alpha_to_one", false},
           {"steps_offset", 1},
           {"timestep_spacing", "leading"}},
          origin_};
}

io::fs::path settings_folder(const io::fs::path& place) {
  if (io::fs::is_directory(place)) return place;
  return place.filename().string().starts_with("diffusion_pytorch_model.") ? io::fs::absolute(place).parent_path() : "";
}

nn::Component open_controlnet(const io::fs::path& place) {
  const io::WeightFiles file(place);
  if (auto config = config_of(place)) return nn::component_of(std::move(*config), file);
  const Tensors tensors = file.all();
  const Renamed network(file.path(), tensors, optional_prefix(tensors, "control_model."), unet_name);
  const std::string hint = "controlnet_cond_embedding_";
  if (!network.has(hint + "conv_in_weight") || tensors.contains("lora_controlnet"))
    refuse("{}: is not a ControlNet, or is a Control-LoRA, which is not implemented", network.origin());
  if (network.has("task_embedding")) refuse("{}: {}", network.origin(), kUnion);
  json config = encoder_config(network, "ControlNetModel");
  config["conditioning_channels"] = network.extent(hint + "conv_in_weight", 1);
  json& widths = config["conditioning_embedding_out_channels"] = {network.extent(hint + "conv_in_weight", 0)};
  for (int i = 1; i < network.count(hint + "blocks_{}_weight"); i += 2)
    widths.push_back(network.extent(fmt::format("{}blocks_{}_weight", hint, i), 0));
  nn::Component controlnet = network.component(config);
  network.check_all_used(
      [&](const nn::Weights& weights) { ControlNet(weights, ControlNetConfig(controlnet.config), Text::Prompted); });
  return controlnet;
}

nn::Component open_vae(const io::fs::path& place) {
  const io::WeightFiles file(place);
  return vae_in(file.path(), file.all(), config_of(place));
}

}  // namespace mcr::sdxl
