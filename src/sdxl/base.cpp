#include "sdxl/base.h"

#include "core/log.h"
#include "sdxl/sampler.h"
#include "sdxl/single_file.h"
#include "sdxl/text_encoders.h"
#include "sdxl/unet_config.h"
#include "sdxl/vae.h"

namespace mcr::sdxl {
namespace {

using Vae = std::optional<nn::Component>;

std::array<io::fs::path, 2> tokenizers_of(io::ModelFiles& files) {
  return {files.settings("tokenizer", {"tokenizer_config.json"}),
          files.settings("tokenizer_2", {"tokenizer_config.json"})};
}

io::ModelConfig config_of(io::ModelFiles& files, const char* part, const char* name = "config.json") {
  const io::fs::path folder = files.settings(part, {name});
  if (!io::fs::is_directory(folder)) {
    refuse("{}: not an SDXL base in diffusers' layout: it has no {}/. For a single file, name the file",
           files.path().string(), part);
  }
  return io::ModelConfig(folder / name);
}

void check_fit(const io::ModelConfig& unet, const io::ModelConfig& vae) {
  if (UNetConfig(unet).encoder.latent_channels != VaeConfig(vae).latent_channels)
    vae.reject("latent_channels", "differs from the U-Net's in_channels");
}

/// Another scale is the sign of another latent space, such as Stable Diffusion 1.5's.
void check_replacement(const io::ModelConfig& vae, double scale) {
  if (std::abs(VaeConfig(vae).scaling_factor / scale - 1) > 1e-3)
    vae.reject("scaling_factor", fmt::format("is not the base's {}, so this VAE is for another model", scale));
}

/// Whatever is refused, is refused before any weights are downloaded.
Base open_folder(io::ModelFiles files, const Vae& vae) {
  const io::ModelConfig unet = config_of(files, "unet");
  const io::ModelConfig own_vae = config_of(files, "vae");
  const io::ModelConfig scheduler = config_of(files, "scheduler", "scheduler_config.json");
  check_fit(unet, vae ? vae->config : own_vae);
  if (vae) check_replacement(vae->config, VaeConfig(own_vae).scaling_factor);
  io::ModelConfig unread = scheduler;
  const NoiseSchedule implemented(unread);
  const auto open_text = [files]() mutable {
    if (!io::fs::is_directory(files.settings("text_encoder")))
      refuse("{}: has no text_encoder/, so it takes no prompt or caption", files.path().string());
    io::ModelConfig index(files.settings("", {"model_index.json"}) / "model_index.json");
    return TextParts{
        {nn::open_component(files.weights("text_encoder")), nn::open_component(files.weights("text_encoder_2"))},
        tokenizers_of(files),
        index.get("force_zeros_for_empty_prompt", true)};
  };
  return {nn::open_component(files.weights("unet")), vae ? *vae : nn::open_component(files.weights("vae")), scheduler,
          open_text};
}

Base open_file(const io::fs::path& file, const OnDownload& on_download, const Vae& vae) {
  const Checkpoint checkpoint{io::WeightFiles(file)};
  const auto open_text = [=] {
    std::array encoders{checkpoint.text_encoder(0), checkpoint.text_encoder(1)};
    io::ModelFiles stock(fmt::format("hf://{}", kStockBase), on_download);  // no checkpoint holds its tokenizers
    return TextParts{std::move(encoders), tokenizers_of(stock)};
  };
  Base base{checkpoint.unet(), vae ? *vae : checkpoint.vae(), checkpoint.scheduler(), open_text};
  check_fit(base.unet.config, base.vae.config);
  check_replacement(base.vae.config, kSdxlLatentScale);
  return base;
}

}  // namespace

Base Base::open(const std::string& name, const OnDownload& on_download, const Vae& vae) {
  const io::ModelFiles files(name, on_download);
  return files.is_file() ? open_file(files.path(), on_download, vae) : open_folder(files, vae);
}

int64_t Base::latent_factor_of(const std::string& name) {
  io::ModelFiles files(name);
  return files.is_file() ? open(name).latent_factor() : VaeConfig(config_of(files, "vae")).factor();
}

Base Base::with(const Lora& lora, at::Device device) const {
  const auto open_merged = [lora, device, open = open_text] {
    TextParts parts = open();
    parts.encoders = {lora.merged(Lora::Target::TextEncoder, parts.encoders[0], device),
                      lora.merged(Lora::Target::TextEncoder2, parts.encoders[1], device)};
    return parts;
  };
  return {lora.merged(Lora::Target::UNet, unet, device), vae, scheduler, open_merged};
}

int64_t Base::latent_factor() const { return VaeConfig(vae.config).factor(); }

std::vector<TextEmbedding> Base::embed(const std::vector<std::string>& prompts, const Compute& compute) const {
  std::vector<TextEmbedding> results(prompts.size());
  if (std::ranges::all_of(prompts, &std::string::empty)) return results;
  const TextParts parts = open_text();
  const TextEncoders encoders(parts, unet.config, compute);
  for (const auto& [prompt, result] : std::views::zip(prompts, results)) {
    if (prompt.empty() && parts.empty_is_zero) continue;
    const TextEncoders::Tokens tokens = encoders.tokenize(prompt);
    if (tokens[0].was_cut || tokens[1].was_cut)
      logger().warn("the prompt \"{:.40}...\" is longer than {} tokens; the rest is cut off", prompt,
                    tokens[0].ids.size());
    result = encoders(tokens);
  }
  return results;
}

}  // namespace mcr::sdxl
