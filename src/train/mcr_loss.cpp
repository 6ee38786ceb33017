#include "train/mcr_loss.h"

namespace mcr::train {
namespace {

/// About how many values one branch keeps for its backward pass, for each pixel of the picture.
double values_per_pixel(const sdxl::ControlNetConfig& config) {
  double values = 150;  // the hint network
  double cells = 1 / std::pow(config.hint_factor(), 2);
  for (const sdxl::EncoderConfig::Level& level : config.encoder.levels) {
    const int64_t per_layer = 8 + (level.attention ? 22 * level.depth : 0);
    values += cells * static_cast<double>(level.width * (2 * level.layers + 2) * per_layer);
    cells /= 4;
  }
  return values;
}

}  // namespace

const std::vector<std::string>& branches_names() {
  static const std::vector<std::string> names{"auto", "together", "in_turn", "recompute"};
  return names;
}

Branches branches_named(const std::string& name) {
  return static_cast<Branches>(std::ranges::find(branches_names(), name) - branches_names().begin());
}

McrLoss::McrLoss(const nn::Component& unet, const nn::Component& controlnet, const Compute& compute, sdxl::Text text,
                 const McrLossSettings& settings)
    : settings_(settings),
      compute_(compute),
      config_(controlnet.config),
      unet_({unet.source, compute, nn::Role::Frozen}, sdxl::UNetConfig(unet.config), text),
      controlnet_({controlnet.source, compute, parameters_}, config_, text) {}

Branches McrLoss::choose(const Tensor& hints) {
  if (settings_.branches != Branches::Auto) return settings_.branches;
  const auto element = static_cast<int64_t>(hints.element_size());
  if (!room_) {  // by the first step, the optimizer has taken its share
    room_ = free_memory(compute_.device);
    for (const nn::Parameter& parameter : parameters_.trained) *room_ -= parameter.value.numel() * element;
  }
  // The plain operations keep more than the fused ones.
  const double margin = compute_.device.is_cuda() ? 1.15 : 2;
  const double branch =
      margin * values_per_pixel(config_) * static_cast<double>(hints.size(0) * hints.size(2) * hints.size(3) * element);
  const double fitting = static_cast<double>(*room_) / branch;
  if (fitting >= static_cast<double>(hints.size(1))) return Branches::Together;
  return fitting >= 2 ? Branches::InTurn : Branches::Recompute;
}

McrLoss::Result McrLoss::operator()(const Question& question, const Tensor& hints, const Backward& backward) {
  const Branches branches = hints.size(1) == 1 ? Branches::Together : choose(hints);
  // The U-Net's encoder does not depend on the ControlNet, so it runs once, and no gradient passes through it.
  const sdxl::Features features = unet_.encoder(question.noisy_latent, question.conditioning);
  const Predict predict = [&](const Tensor& some) {
    const Tensor embedded = controlnet_.embed_hint(some.flatten(0, 1).contiguous());
    sdxl::Features steered = sdxl::steer(features, controlnet_(question.noisy_latent, question.conditioning, embedded));
    return unet_.decoder(std::move(steered), *question.conditioning.text)
        .to(at::kFloat)
        .unflatten(0, {some.size(0), -1});
  };
  return branches == Branches::Together
             ? together(predict, question.noise, hints, backward)
             : in_turn(predict, question.noise, hints, branches == Branches::Recompute, backward);
}

Tensors McrLoss::terms(const Tensor& noise, const std::vector<Tensor>& predictions) const {
  const Tensor reconstruction = at::mse_loss(predictions[0], noise);
  const Tensor anchor = settings_.detach_original ? predictions[0].detach() : predictions[0];
  Tensor consistency = at::zeros_like(reconstruction);
  for (const Tensor& perturbed : predictions | std::views::drop(1))
    consistency = consistency + at::mse_loss(perturbed, anchor);
  return {{"loss", reconstruction + settings_.lambda * consistency},
          {"loss_rec", reconstruction},
          {"loss_cons", consistency}};
}

McrLoss::Result McrLoss::together(const Predict& predict, const Tensor& noise, const Tensor& hints,
                                  const Backward& backward) const {
  Result result{.predictions = predict(hints).unbind(1)};
  result.terms = terms(noise, result.predictions);
  backward(result.terms["loss"]);
  return result;
}

McrLoss::Result McrLoss::in_turn(const Predict& predict, const Tensor& noise, const Tensor& hints, bool recompute,
                                 const Backward& backward) const {
  const auto branch = [&](int64_t index, bool with_gradients) {
    const at::AutoGradMode mode(with_gradients);
    return predict(hints.narrow(1, index, 1)).squeeze(1);
  };
  // Each pass differentiates the loss with respect to one prediction, and holds the others constant.
  const Tensor original = branch(0, !recompute);
  Result result{.predictions = {original.detach()}};
  for (int64_t index = 1; index < hints.size(1); ++index) {
    const Tensor perturbed = branch(index, true);
    backward(terms(noise, {original.detach(), perturbed})["loss"]);
    result.predictions.push_back(perturbed.detach());
  }
  result.predictions[0] = recompute ? branch(0, true) : original;
  result.terms = terms(noise, result.predictions);
  backward(result.terms["loss"]);
  return result;
}

}  // namespace mcr::train
