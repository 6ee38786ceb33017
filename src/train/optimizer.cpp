#include "train/optimizer.h"

#include <ranges>

namespace mcr::train {
namespace {

/// Each tensor starts on a boundary that suits every kernel.
int64_t padded(int64_t count) { return (count + 63) / 64 * 64; }

}  // namespace

AdamWSettings::AdamWSettings(Config& config) {
  beta1 = config.number("train.beta1", beta1, {0, 0.99999999});
  beta2 = config.number("train.beta2", beta2, {0, 0.99999999});
  epsilon = config.number("train.epsilon", epsilon, {1e-30, 1});
  weight_decay = config.number("train.weight_decay", weight_decay);
  max_grad_norm = config.number("train.max_grad_norm", max_grad_norm);
}

Optimizer::Optimizer(const nn::Parameters& parameters, const AdamWSettings& settings)
    : parameters_(parameters), settings_(settings) {
  const at::NoGradGuard no_gradients;
  int64_t total = 0;
  for (const nn::Parameter& parameter : parameters.trained) total += padded(parameter.value.numel());
  const at::TensorOptions options = parameters.trained.at(0).value.options();
  const auto zeros = [&](at::IntArrayRef shape) { return at::zeros(shape, options.dtype(at::kFloat)); };

  master_ = zeros({total});
  const Tensors masters = named(master_, "");
  for (const nn::Parameter& parameter : parameters.trained) {
    // From the source, since the layer's copy may be rounded.
    for (const auto& [name, initial] : std::views::zip(parameter.names, parameter.initial))
      masters.at(name).copy_(initial.to(master_.device()));
  }
  working_ = master_.to(options.dtype());
  for (const auto& [parameter, view] : std::views::zip(parameters.trained, views(working_)))
    parameter.value.set_data(view);

  gradient_ = zeros({total});
  exp_avg_ = zeros({total});
  exp_avg_sq_ = zeros({total});
  updates_ = zeros({});
  gradient_views_ = views(gradient_);
}

std::vector<Tensor> Optimizer::views(const Tensor& flat) const {
  std::vector<Tensor> result;
  int64_t offset = 0;
  for (const nn::Parameter& parameter : parameters_.trained) {
    result.push_back(flat.as_strided(parameter.value.sizes(), parameter.value.strides(), offset));
    offset += padded(parameter.value.numel());
  }
  return result;
}

Tensors Optimizer::named(const Tensor& flat, const std::string& prefix) const {
  Tensors result;
  for (const auto& [parameter, joined] : std::views::zip(parameters_.trained, views(flat))) {
    for (const auto& [name, part] : std::views::zip(parameter.names, joined.chunk(std::ssize(parameter.names))))
      result[prefix + name] = part;
  }
  return result;
}

void Optimizer::backward(const Tensor& loss) {
  loss.backward();
  std::vector<Tensor> sums;
  std::vector<Tensor> gradients;
  for (const auto& [parameter, sum] : std::views::zip(parameters_.trained, gradient_views_)) {
    Tensor gradient = std::exchange(parameter.value.mutable_grad(), Tensor());
    if (gradient.defined()) {
      sums.push_back(sum);
      gradients.push_back(std::move(gradient));
    } else if (sum_is_empty_) {
      sum.zero_();
    }
  }
  if (std::exchange(sum_is_empty_, false)) {
    at::_foreach_copy_(sums, gradients);
  } else {
    at::_foreach_add_(sums, gradients);
  }
}

Tensor Optimizer::gradient_norm() const {
  // In pieces, since one running float32 sum over a billion values loses digits.
  return at::stack(at::_foreach_norm(gradient_.split(1 << 22))).norm();
}

void Optimizer::update(double learning_rate, double norm) {
  sum_is_empty_ = true;
  if (!std::isfinite(norm)) return;
  std::optional<Tensor> divisor;
  if (settings_.max_grad_norm > 0 && norm > settings_.max_grad_norm)
    divisor = at::full_like(updates_, (norm + 1e-6) / settings_.max_grad_norm);
  updates_ += 1;
  at::_fused_adamw_({master_}, {gradient_}, {exp_avg_}, {exp_avg_sq_}, {}, {updates_}, learning_rate, settings_.beta1,
                    settings_.beta2, settings_.weight_decay, settings_.epsilon, false, false, divisor);
  publish();
}

void Optimizer::publish() {
  if (!working_.is_same(master_)) working_.copy_(master_);
}

Tensors Optimizer::weights() const {
  Tensors result = named(master_, "");
  for (const auto& [name, tensor] : parameters_.idle) result[name] = tensor.to(at::kFloat);
  return result;
}

Tensors Optimizer::state() const {
  Tensors result = named(master_, "weight.");
  result.merge(named(exp_avg_, "exp_avg."));
  result.merge(named(exp_avg_sq_, "exp_avg_sq."));
  result["updates"] = updates_;
  return result;
}

void Optimizer::restore(const io::SafetensorsFile& file) {
  for (const auto& [name, tensor] : state()) tensor.copy_(file.get(name, tensor.sizes()).to(tensor.device()));
  publish();
}

}  // namespace mcr::train
