#include <charconv>

#include "core/error.h"
#include "program.h"
#include "removal_batch.h"

namespace {

using namespace mcr;

/// From NAME or NAME:SCALE.
Lora lora_in(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || std::filesystem::exists(text)) return {text};
  double scale = 1;
  const auto [end, error] = std::from_chars(text.c_str() + colon + 1, text.c_str() + text.size(), scale);
  return error == std::errc() && *end == '\0' ? Lora{text.substr(0, colon), scale} : Lora{text};
}

void add_model_options(CLI::App& app, ModelOptions& model) {
  app.add_option("--base", model.base, "SDXL; by default the one that the model was trained on, or else the stock one");
  app.add_option("--vae", model.vae, "A VAE in place of the base's own");
  app.add_option_function<std::vector<std::string>>(
      "--lora", [&](const auto& texts) { model.loras.assign_range(texts | std::views::transform(lora_in)); },
      "A LoRA to merge into the base, as NAME or NAME:SCALE; may be repeated");
  app.add_option("--steps", model.steps, "Denoising steps; 20 by default, and 4 with lcm");
  app.add_flag("--fast", model.fast, "About twice as fast, for a little quality: dpmpp2m in 19 steps, with --reuse 2");
  app.add_option("--reuse", model.reuse, "After each step through all of SDXL, how many reuse its inner features")
      ->check(tools::within(0, 1000));
  app.add_option("--size", model.size, "The working size; by default the model's, or 1024");
  app.add_option("--prompt", model.prompt, "What should be there instead; by default the one trained with, or none");
  app.add_option("--negative-prompt", model.negative_prompt, "What should not be there");
  app.add_option("--guidance", model.guidance, "Classifier-free guidance; 5 with a prompt, and 1 turns it off")
      ->check(tools::within(0, 100));
  app.add_option("--sampler", model.sampler,
                 "euler, ddim, dpmpp2m or lcm; by default the base's. For a bridge: posterior, sde or ode");
  app.add_option("--control-scale", model.control_scale,
                 "The strength of the ControlNet, or of a bridge's guidance; 1 unless its authors advise another")
      ->check(tools::within(0, 100));
  app.add_option("--hole-value", model.hole_value, "What marks the hole for a ControlNet trained elsewhere")
      ->check(tools::within(-100, 100));
  app.add_option("--device", model.device, "auto for all GPUs, cpu, cuda or cuda:N")->capture_default_str();
  app.add_option("--precision", model.precision, "auto, fp32, bf16 or fp8")->capture_default_str();
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Remove objects from photos.");
  tools::RemovalBatch batch;
  const auto require = [&](const char* name, std::string& value, const char* help) {
    app.add_option(name, value, help)->required()->check([](const std::string& text) {
      return std::string(text.empty() ? "must not be empty" : "");
    });
  };
  require("--model", batch.model.model,
          "A ControlNet or a bridge: a folder such as a run's OUTPUT/model, a file, or a hub name");
  require("--image", batch.photos, "A photo, or a folder of them");
  require("--mask", batch.masks, "A mask, or a folder of them named as the photos; white removes");
  require("--output", batch.output, "The folder for the results");
  app.add_flag("--invert", batch.options.invert, "In the masks, black removes");
  app.add_option("--grow", batch.options.grow, "Pixels added around the mask; by default 1/128 of the longer side")
      ->check(tools::within(0, 100000));
  app.add_option("--seed", batch.options.seed, "Chooses the noise")
      ->capture_default_str()
      ->check(tools::within(0, 0x1p64));
  app.add_flag("--redo", batch.redo, "Skip no photo, even if its result is up to date");
  app.add_option("--report", batch.report, "A JSON file that tells what became of each photo");
  add_model_options(app, batch.model);
  return tools::run_program(app, argc, argv, [&] { return batch.run(); });
}
