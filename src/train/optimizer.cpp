#include "train/optimizer.h"

#include <ranges>

namespace mcr::train {

OptimizerSettings::OptimizerSettings(Config& config) {
  constexpr double kMaxDecay = 0.9999999;  // the kernels compute in float32, where it must stay below 1
  beta1 = config.number("train.beta1", beta1, {0, kMaxDecay});
  beta2 = config.number("train.beta2", beta2, {0, kMaxDecay});
  epsilon = config.number("train.epsilon", epsilon, {1e-30, 1});
  weight_decay = config.number("train.weight_decay", weight_decay);
  max_grad_norm = config.number("train.max_grad_norm", max_grad_norm);
  ema_decay = config.number("train.ema_decay", ema_decay, {0, kMaxDecay});
  bucket_mb = config.number("train.bucket_mb", bucket_mb, {0, 1e6});
}

Optimizer::Optimizer(const nn::Parameters& parameters, const OptimizerSettings& settings, ranks::Group& group)
    : parameters_(parameters),
      settings_(settings),
      group_(group),
      layout_(parameters, static_cast<int64_t>(settings.bucket_mb * 1e6 / sizeof(float)), group.size()),
      gradients_(layout_, group) {
  const at::NoGradGuard no_gradients;
  const Tensor& whole = gradients_.buffer();
  const Tensors views = layout_.by_name(whole);
  const Compute transfer{whole.device()};
  for (const nn::Parameter& parameter : parameters.trained) {
    // From the source, since the layer's copy may be rounded.
    for (const auto& [name, initial] : std::views::zip(parameter.names, parameter.initial))
      views.at(name).copy_(transfer.upload(transfer.stage(initial)));
  }
  master_ = at::cat(parts(whole));
  const at::TensorOptions options = parameters.trained[0].value.options();
  const bool master_serves = options.dtype() == at::kFloat && group.size() == 1 && settings.ema_decay == 0;
  working_ = master_serves ? master_ : at::empty_like(whole, options);
  gather(master_, working_);
  for (const auto& [parameter, view] : std::views::zip(parameters.trained, layout_.by_parameter(working_)))
    parameter.value.set_data(view);
  updates_ = at::zeros({}, master_.options().dtype(at::kDouble));
  exp_avg_ = at::zeros_like(master_);
  exp_avg_sq_ = at::zeros_like(master_);
  if (settings.ema_decay > 0) average_ = master_.clone();
}

std::vector<Tensor> Optimizer::parts(const Tensor& whole) const {
  std::vector<Tensor> buckets = layout_.by_bucket(whole);
  for (Tensor& bucket : buckets) bucket = group_.part(bucket);
  return buckets;
}

void Optimizer::gather(const Tensor& own, const Tensor& whole) {
  if (own.is_same(whole)) return;
  for (const auto& [part, bucket] : std::views::zip(layout_.by_bucket(own), layout_.by_bucket(whole))) {
    group_.part(bucket).copy_(part);
    group_.start_gathering(bucket);
  }
  group_.finish();
}

Tensors Optimizer::gathered(const Tensor& own) {
  const Tensor& whole = group_.size() == 1 ? own : gradients_.buffer();
  gather(own, whole);
  return layout_.by_name(whole);
}

Tensor Optimizer::squared_norm() const {
  // In pieces, since one running float32 sum over a billion values loses digits.
  std::vector<Tensor> pieces;
  for (const Tensor& part : parts(gradients_.buffer())) pieces.append_range(part.split(1 << 22));
  return at::stack(at::_foreach_norm(pieces)).to(at::kDouble).square().sum();
}

void Optimizer::update(double learning_rate, const Tensor& norm) {
  const Tensor finite = norm.isfinite();
  std::optional<Tensor> divisor;
  if (settings_.max_grad_norm > 0)
    divisor = at::where(norm > settings_.max_grad_norm, (norm + 1e-6) / settings_.max_grad_norm, 1).to(at::kFloat);
  updates_ += finite;
  at::_fused_adamw_(layout_.by_bucket(master_), parts(gradients_.buffer()), layout_.by_bucket(exp_avg_),
                    layout_.by_bucket(exp_avg_sq_), {}, std::vector(layout_.buckets().size(), updates_.to(at::kFloat)),
                    learning_rate, settings_.beta1, settings_.beta2, settings_.weight_decay, settings_.epsilon, false,
                    false, divisor, (~finite).to(at::kFloat));
  gather(master_, working_);
  if (!average_.defined()) return;
  // diffusers' EMAModel, whose decay grows at first so that the starting weights are soon forgotten.
  const Tensor decay = (updates_ / (updates_ + 9)).clamp_max(settings_.ema_decay) * (updates_ > 1);
  average_.lerp_(master_, ((1 - decay) * finite).to(at::kFloat));
}

void Optimizer::with_average(const std::function<void()>& work) {
  if (average_.defined()) gather(average_, working_);
  work();
  if (average_.defined()) gather(master_, working_);
}

Tensors Optimizer::weights() {
  Tensors result = gathered(average_.defined() ? average_ : master_);
  for (const auto& [name, tensor] : parameters_.idle) result[name] = group_.leads() ? tensor.to(at::kFloat) : tensor;
  return result;
}

Tensors Optimizer::gradients() {
  for (const Tensor& bucket : layout_.by_bucket(gradients_.buffer())) group_.start_gathering(bucket);
  group_.finish();
  return layout_.by_name(gradients_.buffer());
}

std::vector<std::pair<std::string, Tensor>> Optimizer::kinds() const {
  std::vector<std::pair<std::string, Tensor>> result{
      {"weight.", master_}, {"exp_avg.", exp_avg_}, {"exp_avg_sq.", exp_avg_sq_}};
  if (average_.defined()) result.emplace_back("average.", average_);
  return result;
}

io::LazyTensors Optimizer::state() {
  io::LazyTensors tensors = io::lazy({{"updates", updates_.to(at::kFloat)}});
  const Tensors shapes = layout_.by_name(working_);
  for (const auto& [prefix, own] : kinds()) {
    const auto views = std::make_shared<Tensors>();
    for (const auto& [name, like] : shapes) {
      tensors.emplace_back(prefix + name, like.sizes().vec(), at::kFloat, [this, views, own, name] {
        if (views->empty()) *views = gathered(own);
        return views->at(name);
      });
    }
  }
  return tensors;
}

void Optimizer::restore(const io::SafetensorsFile* file) {
  const Tensor& whole = gradients_.buffer();
  const Tensors views = group_.leads() ? layout_.by_name(whole) : Tensors();
  for (const auto& [prefix, own] : kinds()) {
    for (const auto& [name, view] : views) {
      const bool starts_now = own.is_same(average_) && !file->contains(prefix + name);
      view.copy_(file->get((starts_now ? "weight." : prefix) + name, view.sizes()).to(view.device()));
    }
    group_.broadcast(whole);
    at::_foreach_copy_(layout_.by_bucket(own), parts(whole));
  }
  updates_.copy_(group_.sum(group_.leads() ? file->get("updates", {}).to(at::kFloat) : at::zeros({})));
  gather(master_, working_);
}

}  // namespace mcr::train
