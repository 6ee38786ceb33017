#include "sdxl/base.h"

#include "core/log.h"
#include "io/hub.h"
#include "sdxl/text_encoders.h"
#include "sdxl/unet_config.h"
#include "sdxl/vae.h"

namespace mcr::sdxl {

Base Base::open(const std::string& name) {
  const io::fs::path folder = io::find_model(name);
  for (const char* part : {"unet", "vae", "scheduler"}) {
    if (!io::fs::is_directory(folder / part))
      refuse("{}: not an SDXL base in diffusers' layout: it has no {}/", folder.string(), part);
  }
  Base base{nn::open_component(folder / "unet"), nn::open_component(folder / "vae"),
            io::ModelConfig(folder / "scheduler/scheduler_config.json"), folder};
  if (UNetConfig(base.unet.config).encoder.latent_channels != VaeConfig(base.vae.config).latent_channels) {
    base.vae.config.reject("latent_channels", "differs from the U-Net's in_channels");
  }
  return base;
}

int64_t Base::latent_factor() const { return VaeConfig(vae.config).factor(); }

std::vector<TextEmbedding> Base::embed(const std::vector<std::string>& prompts, const Compute& compute) const {
  std::vector<TextEmbedding> results(prompts.size());
  if (std::ranges::all_of(prompts, &std::string::empty)) return results;
  const TextEncoders encoders(*this, compute);
  const bool empty_is_zero = io::ModelConfig(folder / "model_index.json").get("force_zeros_for_empty_prompt", true);
  for (const auto& [prompt, result] : std::views::zip(prompts, results)) {
    if (prompt.empty() && empty_is_zero) continue;
    const TextEncoders::Tokens tokens = encoders.tokenize(prompt);
    if (tokens[0].was_cut || tokens[1].was_cut)
      logger().warn("the prompt \"{:.40}...\" is longer than {} tokens; the rest is cut off", prompt,
                    tokens[0].ids.size());
    result = encoders(tokens);
  }
  return results;
}

}  // namespace mcr::sdxl
