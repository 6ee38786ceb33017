#include "remove/sdxl_engine.h"

#include "ops/self_check.h"
#include "sdxl/model_card.h"

namespace mcr::removal {
namespace {

sdxl::ModelCard card_for(const ModelOptions& options, const io::fs::path& folder) {
  const auto stored = sdxl::ModelCard::read(folder);
  if (!stored && (options.base.empty() || !options.hole_value)) {
    refuse(
        "{}: has no mcr.json, so give its --base, and the --hole-value that it was trained with (-1 for this project's "
        "models)",
        folder.string());
  }
  sdxl::ModelCard card = stored.value_or(sdxl::ModelCard{.size = 1024});
  if (!options.base.empty()) card.base = options.base;
  if (options.base.empty() && card.base.starts_with('/') && !io::fs::exists(card.base)) {
    refuse("{}: its base is no longer at {}; give --base", folder.string(), card.base);
  }
  return {card.base, options.size.value_or(card.size), options.hole_value.value_or(card.hole_value),
          options.prompt.value_or(card.prompt)};
}

}  // namespace

Engine sdxl_engine(const std::shared_ptr<const sdxl::Inpainter>& inpainter, int size) {
  const auto factor = static_cast<int>(inpainter->vae_config().factor());
  // Sixteenths of the size, as in training's buckets.
  const int multiple = factor * std::max(1, size / 16 / factor);
  return {size, size % multiple == 0 ? multiple : factor, [inpainter](Canvases canvases) {
            const auto noise_of = [&](const Canvas& canvas) {
              return normal(canvas.random, inpainter->vae_config().latent_shape(canvas.image.rows, canvas.image.cols));
            };
            return to_mats(
                (*inpainter)(batch_of(canvases, [](const Canvas& canvas) { return to_tensor({canvas.image}); }),
                             batch_of(canvases, [](const Canvas& canvas) { return to_tensor({canvas.hole}) != 0; }),
                             batch_of(canvases, noise_of)));
          }};
}

sdxl::InpaintSettings sampling_for(const ModelOptions& options) {
  return {.steps = options.steps.value_or(options.fast ? 19 : 20),
          .sampler = options.fast && options.sampler.empty() ? "dpmpp2m" : options.sampler,
          .guidance = options.guidance.value_or(sdxl::kDefaultGuidance),
          .control_scale = options.control_scale,
          .reuse = options.reuse.value_or(options.fast ? 2 : 0)};
}

Engine load_sdxl_engine(const io::fs::path& folder, const ModelOptions& options) {
  if (!io::fs::exists(folder / "config.json"))
    refuse("{}: not a model: it has no config.json. A run's model is in OUTPUT/model", folder.string());
  const sdxl::ModelCard card = card_for(options, folder);
  const Compute compute = ops::start(options.device, options.precision);
  const sdxl::Base base = sdxl::Base::open(card.base);
  const int size = checked_size(card.size, base.latent_factor());
  const nn::Component controlnet = nn::open_component(folder);
  const auto texts = base.embed({card.prompt, options.negative_prompt}, compute);
  sdxl::InpaintSettings settings = sampling_for(options);
  settings.prompt = texts[0];
  settings.negative_prompt = texts[1];
  settings.hole_value = card.hole_value;
  Engine engine = sdxl_engine(std::make_shared<sdxl::Inpainter>(base, controlnet, compute, settings), size);
  engine.batch = batch_for(size, compute.device);
  return engine;
}

}  // namespace mcr::removal
