#include "sdxl/base.h"

#include "core/log.h"
#include "io/hub.h"
#include "sdxl/tokenizer.h"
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
  if (!io::fs::is_directory(folder / "text_encoder"))
    refuse("{}: has no text_encoder/, so it takes no prompt", folder.string());
  const bool empty_is_zero = io::ModelConfig(folder / "model_index.json").get("force_zeros_for_empty_prompt", true);

  const at::NoGradGuard no_gradients;
  std::set<std::string> cut;
  for (const std::string suffix : {"", "_2"}) {
    const Tokenizer tokenizer(folder / ("tokenizer" + suffix));
    const ClipTextEncoder encoder(nn::open_component(folder / ("text_encoder" + suffix)), compute, !suffix.empty());
    for (size_t i = 0; i < prompts.size(); ++i) {
      if (prompts[i].empty() && empty_is_zero) continue;
      const Tokenizer::Tokens tokens = tokenizer(prompts[i]);
      if (tokens.was_cut && cut.insert(prompts[i]).second) {
        logger().warn("the prompt \"{:.40}...\" is longer than {} tokens; the rest is cut off", prompts[i],
                      tokens.ids.size());
      }
      const TextEmbedding part = encoder(tokens.ids);
      results[i] = {suffix.empty() ? part.tokens : at::cat({results[i].tokens, part.tokens}, -1), part.pooled};
    }
  }
  const EncoderConfig expected = UNetConfig(unet.config).encoder;
  for (const TextEmbedding& result : results) {
    if (result.tokens.defined() &&
        (result.tokens.size(2) != expected.text_width || result.pooled.size(1) != expected.pooled_width)) {
      unet.config.reject("cross_attention_dim", "or the pooled width does not fit the text encoders");
    }
  }
  return results;
}

}  // namespace mcr::sdxl
