#include "remove/bridge_engine.h"

#include "bridge/model_folder.h"
#include "ops/self_check.h"

namespace mcr::removal {

Engine bridge_engine(const std::shared_ptr<const bridge::Inpainter>& inpainter, int size) {
  return {.size = size, .paint = [inpainter](Canvases canvases) { return (*inpainter)(canvases); }, .enlarges = false};
}

Model open_bridge(io::ModelFiles& files, const ModelOptions& options) {
  const io::fs::path folder = files.path();
  for (const auto& [name, is_given] : {std::pair{"--base", !options.base.empty()},
                                       {"--vae", !options.vae.empty()},
                                       {"--lora", !options.loras.empty()},
                                       {"--prompt", !options.prompt.value_or("").empty()},
                                       {"--negative-prompt", !options.negative_prompt.empty()},
                                       {"--guidance", options.guidance.has_value()},
                                       {"--reuse", options.reuse.has_value()},
                                       {"--precision fp8", options.precision == "fp8"},
                                       {"--hole-value", options.hole_value.has_value()}}) {
    if (is_given) refuse("{}: is a bridge, and {} is only for SDXL's ControlNets", folder.string(), name);
  }
  const auto card = bridge::ModelCard::read(folder);
  const int size = checked_size(options.size.value_or(card.size), 8);
  // The texture network comes last, so that with it the model is whole.
  if (!io::has_weights(folder / "texture", false)) {
    for (const char* part : {"structure", "guidance", "texture"}) files.weights(part);
  }
  const bridge::InpaintSettings settings{options.steps.value_or(options.fast ? 5 : 20),
                                         options.sampler.empty() ? card.sampler : options.sampler,
                                         options.control_scale.value_or(1)};
  return {.load = [=, precision = options.precision](const std::string& device) {
    const Compute compute = ops::start(device, precision);
    const bridge::Model model = bridge::load_model(folder, compute, settings.guidance_scale != 0);
    Engine engine = bridge_engine(std::make_shared<bridge::Inpainter>(model, compute, settings), size);
    engine.batch = batch_for(size, compute.device);
    return engine;
  }};
}

}  // namespace mcr::removal
