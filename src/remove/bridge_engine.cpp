#include "remove/bridge_engine.h"

#include "bridge/model_folder.h"
#include "ops/self_check.h"

namespace mcr::removal {

Engine bridge_engine(const std::shared_ptr<const bridge::Inpainter>& inpainter, int size) {
  return {.size = size, .paint = [inpainter](Canvases canvases) { return (*inpainter)(canvases); }, .enlarges = false};
}

Engine load_bridge_engine(const io::fs::path& folder, const ModelOptions& options) {
  for (const auto& [name, is_given] : {std::pair{"--base", !options.base.empty()},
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
  const Compute compute = ops::start(options.device, options.precision);
  const bridge::InpaintSettings settings{options.steps.value_or(options.fast ? 5 : 20),
                                         options.sampler.empty() ? card.sampler : options.sampler,
                                         options.control_scale};
  Engine engine = bridge_engine(std::make_shared<bridge::Inpainter>(
                                    bridge::load_model(folder, compute, options.control_scale != 0), compute, settings),
                                size);
  engine.batch = batch_for(size, compute.device);
  return engine;
}

}  // namespace mcr::removal
