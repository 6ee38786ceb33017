#include "shapes.h"

#include "sdxl/unet_config.h"

namespace mcr::bench {
namespace {

using nlohmann::json;

/// No tensor is zero, since products of zeros run faster. Tensors of one shape share their values, to start sooner.
nn::Source busy_source() {
  const auto made = std::make_shared<Tensors>();
  return {[made](const std::string&, const nn::Shape& shape, nn::Init init) {
    const std::string kind = fmt::format("{} {} {}", shape, init.mean, init.bound);
    Tensor& tensor = (*made)[kind];
    if (!tensor.defined())
      tensor = nn::random_source(Random(0)).get(kind, shape, {init.mean, init.bound > 0 ? init.bound : 0.02});
    return tensor;
  }};
}

}  // namespace

Models Models::make(const std::string& shape) {
  json unet = {{"addition_embed_type", "text_time"},
               {"addition_time_embed_dim", 256},
               {"attention_head_dim", {5, 10, 20}},
               {"block_out_channels", {320, 640, 1280}},
               {"cross_attention_dim", 2048},
               {"down_block_types", {"DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"}},
               {"up_block_types", {"CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"}},
               {"projection_class_embeddings_input_dim", 2816},
               {"transformer_layers_per_block", shape == "full" ? json{1, 2, 10} : json{1, 1, 3}},
               {"use_linear_projection", true}};
  json vae = {{"block_out_channels", {128, 256, 512, 512}}, {"layers_per_block", 2}, {"scaling_factor", 0.13025}};
  if (shape == "tiny") {
    unet.update({{"attention_head_dim", {2, 4, 3}},
                 {"block_out_channels", {32, 64, 96}},
                 {"cross_attention_dim", 96},
                 {"norm_num_groups", 8},
                 {"projection_class_embeddings_input_dim", 1600},
                 {"transformer_layers_per_block", {1, 1, 2}}});
    vae.update({{"block_out_channels", {16, 16, 32, 32}}, {"norm_num_groups", 8}});
  }
  const json scheduler = {
      {"_class_name", "EulerDiscreteScheduler"}, {"beta_start", 0.00085}, {"beta_end", 0.012},
      {"beta_schedule", "scaled_linear"},        {"steps_offset", 1},     {"timestep_spacing", "leading"}};
  const nn::Source source = busy_source();
  const sdxl::Base base{{{unet, shape}, source}, {{vae, shape}, source}, {scheduler, shape}, {}};
  return {base, {sdxl::controlnet_config_for(base.unet.config, base.latent_factor()), source}};
}

sdxl::TextEmbedding Models::text(bool prompted, int64_t count, const Compute& compute) const {
  if (!prompted) return {};
  const sdxl::EncoderConfig config = sdxl::UNetConfig(base.unet.config).encoder;
  return {compute.cast(normal(Random(1), {count, 77, config.text_width})),
          compute.cast(normal(Random(2), {count, config.pooled_width}))};
}

}  // namespace mcr::bench
