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
  return {size, size % multiple == 0 ? multiple : factor,
          [inpainter](const cv::Mat& image, const cv::Mat& hole, Random random) {
            const Tensor noise = normal(random, inpainter->vae_config().latent_shape(image.rows, image.cols));
            return to_mat((*inpainter)(to_tensor({image}), to_tensor({hole}) != 0, noise)[0]);
          }};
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
  const sdxl::InpaintSettings settings{
      options.steps,         options.sampler, texts[0], texts[1], options.guidance.value_or(sdxl::kDefaultGuidance),
      options.control_scale, card.hole_value};
  return sdxl_engine(std::make_shared<sdxl::Inpainter>(base, controlnet, compute, settings), size);
}

}  // namespace mcr::removal
