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
      vae_decoder_({base.vae.source, compute}, vae_config_),
      predict_([this](const std::vector<Tensor>& inputs) { return predict(inputs); }) {
  if (settings.use_graphs) predict_ = gpu::replayed(predict_);
}

Inpainter::Inpainter(const Base& base, const nn::Component& controlnet, const Compute& compute,
                     const InpaintSettings& settings)
    : Inpainter(base, nullptr, compute, settings) {
  check_fit(controlnet, base.unet, base.latent_factor());
  const Text text = text_.text->is_zero() ? Text::Zero : Text::Prompted;
  networks_ =
      std::make_shared<Networks>(UNet({base.unet.source, compute}, UNetConfig(base.unet.config), text),
                                 ControlNet({controlnet.source, compute}, ControlNetConfig(controlnet.config), text));
}

Tensor Inpainter::predict(const std::vector<Tensor>& inputs) const {
  const int64_t batch = text_.pooled.defined() ? text_.pooled.size(0) : 1;
  const Tensor latent = repeat_to(inputs[0].to(compute_.dtype), batch);
  const Conditioning conditioning{repeat_to(inputs[1], batch), text_.pooled, repeat_to(inputs[2], batch), text_.text};
  // One picture leaves much of a GPU idle, and the two encoders do not depend on each other.
  const auto& [unet, controlnet] = *networks_;
  Features control;
  Features features;
  gpu::side_by_side(
      compute_.device, [&] { control = controlnet(latent, conditioning, repeat_to(inputs[3], batch)); },
      [&] { features = unet.encoder(latent, conditioning); });
  const Tensor noise = unet.decoder(steer(features, control, settings_.control_scale), *text_.text).to(at::kFloat);
  return batch == 1 ? noise : at::lerp(noise[0], noise[1], settings_.guidance).unsqueeze(0);
}

Tensor Inpainter::operator()(const Tensor& image, const Tensor& hole, const Tensor& noise) const {
  const at::NoGradGuard no_gradients;
  const at::DeviceGuard on_device(compute_.device);
  const auto height = static_cast<float>(image.size(1));
  const auto width = static_cast<float>(image.size(2));
  const Tensor time_ids = at::tensor({height, width, 0.F, 0.F, height, width}).unsqueeze(0).to(compute_.device);
  const Tensor pixels = image.to(compute_.device);
  const Tensor mask = hole.to(compute_.device);
  const Tensor start = noise.to(compute_.device);

  const Tensor known = vae_encoder_(compute_.cast(pixels * 2 - 1));
  const Tensor hint = networks_->controlnet.embed_hint(compute_.cast(make_hint(pixels, mask, settings_.hole_value)));
  // A latent cell is unknown if any of its pixels is.
  const Tensor latent_hole =
      mask.view({1, known.size(1), vae_config_.factor(), known.size(2), vae_config_.factor(), 1}).amax({2, 4});
  const auto step = [&](const Tensor& latent, double timestep) {
    return predict_({latent, at::full({1}, timestep, latent.options()), time_ids, hint});
  };
  return vae_decoder_(sampler_.run(step, start, known, latent_hole)).to(at::kFloat) / 2 + 0.5;
}

}  // namespace mcr::sdxl
