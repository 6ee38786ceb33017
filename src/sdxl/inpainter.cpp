#include "sdxl/inpainter.h"

namespace mcr::sdxl {
namespace {

Conditioning text_conditioning(const InpaintSettings& settings, const Compute& compute) {
  const auto rows = [&](const Tensor& negative, const Tensor& positive) {
    if (settings.guidance <= 1 || (!negative.defined() && !positive.defined())) return compute.cast(positive);
    const Tensor zeros = at::zeros_like(positive.defined() ? positive : negative);
    return compute.cast(at::cat({negative.defined() ? negative : zeros, positive.defined() ? positive : zeros}));
  };
  return {.pooled = rows(settings.negative_prompt.pooled, settings.prompt.pooled),
          .text = std::make_shared<TextContext>(rows(settings.negative_prompt.tokens, settings.prompt.tokens))};
}

/// `network` on a batch of pictures of this many pixels each. Large ones go through alone, which saves memory at no
/// cost.
Tensor in_parts(const Tensor& batch, int64_t pixels, const auto& network) {
  std::vector<Tensor> parts = batch.split(std::max<int64_t>(1, (1 << 19) / pixels));
  for (Tensor& part : parts) part = network(part);
  return at::cat(parts);
}

}  // namespace

Inpainter::Inpainter(const Base& base, std::shared_ptr<const Networks> networks, const Compute& compute,
                     const InpaintSettings& settings)
    : compute_(compute),
      settings_(settings),
      sampler_(base.scheduler, settings.sampler, settings.steps),
      vae_config_(base.vae.config),
      text_(text_conditioning(settings, compute)),
      networks_(std::move(networks)),
      vae_encoder_({base.vae.source, compute}, vae_config_),
      vae_decoder_({base.vae.source, compute}, vae_config_) {
  if (settings.reuse < 0) refuse("features cannot be reused for {} steps", settings.reuse);
}

Inpainter::Inpainter(const Base& base, const nn::Component& controlnet, const Compute& compute,
                     const InpaintSettings& settings)
    : Inpainter(base, nullptr, compute, settings) {
  check_fit(controlnet, base.unet, base.latent_factor());
  const Text text = text_.text->is_zero() ? Text::Zero : Text::Prompted;
  networks_ =
      std::make_shared<Networks>(UNet({base.unet.source, compute}, UNetConfig(base.unet.config), text),
                                 ControlNet({controlnet.source, compute}, ControlNetConfig(controlnet.config), text));
  if (compute.is_crowded()) settings_.use_graphs = false;  // weights may have to travel, and graphs need memory too
}

Tensors Inpainter::predict(const Tensors& inputs) const {
  const int64_t texts = text_.pooled.defined() ? text_.pooled.size(0) : 1;
  const auto for_each_text = [&](const Tensor& x) { return texts == 1 ? x : at::cat({x, x}); };
  const Tensor latent = for_each_text(inputs.at("latent").to(compute_.dtype));
  const Conditioning conditioning{for_each_text(inputs.at("timestep")), text_.pooled,
                                  for_each_text(inputs.at("time_ids")), text_.text};
  const auto& [unet, controlnet] = *networks_;
  const auto residual = [](size_t skip) { return fmt::format("residual {}", skip); };
  Tensors results;
  Features features;
  if (inputs.contains("hint")) {
    // One picture leaves much of a GPU idle, and the two encoders do not depend on each other.
    Features control;
    gpu::side_by_side(
        compute_.device, [&] { control = controlnet(latent, conditioning, for_each_text(inputs.at("hint"))); },
        [&] { features = unet.encoder(latent, conditioning); });
    features = unet.decoder.inner(steer(features, control, settings_.control_scale), *text_.text);
    if (settings_.reuse > 0) {
      results["inner"] = features.middle;
      for (size_t i = 0; i < features.skips.size(); ++i) results[residual(i)] = control.skips[i];
    }
  } else {
    features = unet.encoder.outer(latent, conditioning);
    features.middle = inputs.at("inner");
    for (size_t i = 0; i < features.skips.size(); ++i)
      features.skips[i].add_(inputs.at(residual(i)), settings_.control_scale);
  }
  const auto noise = unet.decoder.outer(std::move(features), *text_.text).to(at::kFloat).chunk(texts);
  results["noise"] = texts == 1 ? noise[0] : at::lerp(noise[0], noise[1], settings_.guidance);
  return results;
}

Tensor Inpainter::operator()(const Tensor& image, const Tensor& hole, const Tensor& noise, const Sampler::Draw& draw,
                             const std::function<void(double)>& on_progress) const {
  on_progress(0);
  const at::NoGradGuard no_gradients;
  const at::DeviceGuard on_device(compute_.device);
  const auto height = static_cast<float>(image.size(1));
  const auto width = static_cast<float>(image.size(2));
  const auto upload = [&](const Tensor& x) { return compute_.upload(compute_.stage(x)); };
  const Tensor time_ids = upload(at::tensor({height, width, 0.F, 0.F, height, width}).unsqueeze(0));
  const Tensor pixels = upload(image);
  const Tensor mask = upload(hole);
  const int64_t area = image.size(1) * image.size(2);

  const Tensor known = in_parts(compute_.cast(pixels * 2 - 1), area, vae_encoder_);
  const Tensor hint = in_parts(compute_.cast(make_hint(pixels, mask, settings_.hole_value)), area,
                               [&](const Tensor& part) { return networks_->controlnet.embed_hint(part); });
  // A latent cell is unknown if any of its pixels is.
  const Tensor latent_hole =
      mask.view({-1, known.size(1), vae_config_.factor(), known.size(2), vae_config_.factor(), 1}).amax({2, 4});
  Tensors kept;
  int64_t steps_taken = 0;
  const auto step = [&](const Tensor& latent, double timestep) {
    const int64_t index = steps_taken++;
    const bool is_whole = index % (settings_.reuse + 1) == 0 || steps_taken == settings_.steps;
    Tensors inputs = is_whole ? Tensors{{"hint", hint}} : kept;
    inputs.insert(
        {{"latent", latent}, {"timestep", at::full({1}, timestep, latent.options())}, {"time_ids", time_ids}});
    Tensors results =
        settings_.use_graphs ? graphs_(std::bind_front(&Inpainter::predict, this), inputs) : predict(inputs);
    Tensor predicted = results.extract("noise").mapped();
    if (is_whole) kept = std::move(results);
    on_progress(static_cast<double>(steps_taken) / static_cast<double>(settings_.steps + 1));  // the VAE comes last
    return predicted;
  };
  const Tensor latent =
      sampler_.run(step, upload(noise), known, latent_hole, [&](int64_t i) { return upload(draw(i)); });
  return in_parts(latent, area, vae_decoder_).to(at::kFloat) / 2 + 0.5;
}

}  // namespace mcr::sdxl
