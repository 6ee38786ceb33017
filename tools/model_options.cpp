#include "model_options.h"

#include <charconv>

#include "progress.h"

namespace mcr::tools {
namespace {

/// From NAME or NAME:SCALE.
Lora lora_in(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || std::filesystem::exists(text)) return {text};
  double scale = 1;
  const auto [end, error] = std::from_chars(text.c_str() + colon + 1, text.c_str() + text.size(), scale);
  return error == std::errc() && *end == '\0' ? Lora{text.substr(0, colon), scale} : Lora{text};
}

}  // namespace

void add_model_options(CLI::App& app, ModelOptions& model) {
  model.on_download = download_display();
  app.add_option("--model", model.model,
                 "A ControlNet or a bridge: a folder such as a run's OUTPUT/model, a file, or a hub name")
      ->required()
      ->check(not_empty);
  app.add_option("--base", model.base, "SDXL; by default the one that the model was trained on, or else the stock one");
  app.add_option("--vae", model.vae, "A VAE in place of the base's own");
  app.add_option_function<std::vector<std::string>>(
      "--lora", [&](const auto& texts) { model.loras.assign_range(texts | std::views::transform(lora_in)); },
      "A LoRA to merge into the base, as NAME or NAME:SCALE; may be repeated");
  app.add_option("--steps", model.steps, "Denoising steps; 20 by default, and 4 with lcm");
  app.add_flag("--fast", model.fast, "About twice as fast, for a little quality: dpmpp2m in 19 steps, with --reuse 2");
  app.add_option("--reuse", model.reuse, "After each step through all of SDXL, how many reuse its inner features")
      ->check(within(0, 1000));
  app.add_option("--size", model.size, "The working size; by default the model's, or 1024");
  app.add_option("--prompt", model.prompt, "What should be there instead; by default the one trained with, or none");
  app.add_option("--negative-prompt", model.negative_prompt, "What should not be there");
  app.add_option("--guidance", model.guidance, "Classifier-free guidance; 5 with a prompt, and 1 turns it off")
      ->check(within(0, 100));
  app.add_option("--sampler", model.sampler,
                 "euler, ddim, dpmpp2m or lcm; by default the base's. For a bridge: posterior, sde or ode");
  app.add_option("--control-scale", model.control_scale,
                 "The strength of the ControlNet, or of a bridge's guidance; 1 unless its authors advise another")
      ->check(within(0, 100));
  app.add_option("--hole-value", model.hole_value, "What marks the hole for a ControlNet trained elsewhere")
      ->check(within(-100, 100));
  app.add_option("--device", model.device, "auto for all GPUs, cpu, cuda or cuda:N")->capture_default_str();
  app.add_option("--precision", model.precision, "auto, fp32, bf16 or fp8")->capture_default_str();
}

}  // namespace mcr::tools
