#include "train/mcr_loss.h"

#include "nn/recompute.h"

namespace mcr::train {
namespace {

constexpr double kKeptWithRecomputation = 0.35;  // the blocks' inputs, the hint network, and the largest block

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
      networks_(std::make_shared<sdxl::Networks>(
          sdxl::UNet({unet.source, compute, nn::Role::Frozen}, sdxl::UNetConfig(unet.config), text),
          sdxl::ControlNet({controlnet.source, compute, parameters_}, config_, text))) {}

double McrLoss::room_for(const Tensor& hints) {
  if (!room_) room_ = free_memory(compute_.device);  // by the first step, the optimizer has taken its share
  // The plain operations keep more than the fused ones.
  const double margin = &ops::kernels_for(hints) == &ops::plain_kernels() ? 2 : 1.15;
  const int64_t pixel_bytes = hints.size(0) * hints.size(2) * hints.size(3) * hints.element_size();
  return static_cast<double>(*room_) / (margin * values_per_pixel(config_) * static_cast<double>(pixel_bytes));
}

McrLoss::Result McrLoss::operator()(const Question& question, const Tensor& hints, const Backward& backward) {
  double room = room_for(hints);
  const nn::Recomputation recomputation(nn::Recomputation::is_on() || (room < 1 && settings_.may_recompute_blocks));
  if (nn::Recomputation::is_on()) room /= kKeptWithRecomputation;
  Branches branches = hints.size(1) == 1 ? Branches::Together : settings_.branches;
  if (branches == Branches::Auto) {
    branches = room >= static_cast<double>(hints.size(1)) ? Branches::Together
               : room >= 2                                ? Branches::InTurn
                                                          : Branches::Recompute;
  }

  const auto& [unet, controlnet] = *networks_;
  // The U-Net's encoder does not depend on the ControlNet, so it runs once, and no gradient passes through it.
  const sdxl::Features features = unet.encoder(question.noisy_latent, question.conditioning);
  const Predict predict = [&](const Tensor& some) {
    const Tensor embedded = controlnet.embed_hint(some.flatten(0, 1).contiguous());
    sdxl::Features steered = sdxl::steer(features, controlnet(question.noisy_latent, question.conditioning, embedded));
    return unet.decoder(std::move(steered), *question.conditioning.text)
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
    consistency = at::add(consistency, at::mse_loss(perturbed, anchor), settings_.stands_for);
  return {{"loss", reconstruction + settings_.lambda * consistency},
          {"loss_rec", reconstruction},
          {"loss_cons", consistency}};
}

McrLoss::Result McrLoss::together(const Predict& predict, const Tensor& noise, const Tensor& hints,
                                  const Backward& backward) const {
  Result result{.predictions = predict(hints).unbind(1)};
  result.terms = terms(noise, result.predictions);
  backward(result.terms["loss"], Pass::Last);
  return result;
}

McrLoss::Result McrLoss::in_turn(const Predict& predict, const Tensor& noise, const Tensor& hints, bool recompute,
                                 const Backward& backward) const {
  const auto branch = [&](int64_t index, bool with_gradients) {
    const at::AutoGradMode mode(with_gradients && at::GradMode::is_enabled());
    return predict(hints.narrow(1, index, 1)).squeeze(1);
  };
  // Each pass differentiates the loss with respect to one prediction, and holds the others constant.
  const Tensor original = branch(0, !recompute);
  Result result{.predictions = {original.detach()}};
  for (int64_t index = 1; index < hints.size(1); ++index) {
    const Tensor perturbed = branch(index, true);
    backward(terms(noise, {original.detach(), perturbed})["loss"], Pass::More);
    result.predictions.push_back(perturbed.detach());
  }
  result.predictions[0] = recompute ? branch(0, true) : original;
  result.terms = terms(noise, result.predictions);
  backward(result.terms["loss"], Pass::Last);
  return result;
}

}  // namespace mcr::train
