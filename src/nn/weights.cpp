#include "nn/weights.h"

#include <ranges>

namespace mcr::nn {

Weights::Weights(Source source, const Compute& compute, Role role)
    : shared_(std::make_shared<Shared>(std::move(source), compute, nullptr)), role_(role) {}

Weights::Weights(Source source, const Compute& compute, Parameters& parameters)
    : shared_(std::make_shared<Shared>(std::move(source), compute, &parameters)), role_(Role::Trained) {}

Weights Weights::operator/(const std::string& name) const {
  Weights child = *this;
  child.prefix_ += name + ".";
  return child;
}

Weights Weights::as(Role role) const {
  Weights other = *this;
  other.role_ = role;
  return other;
}

Tensor Weights::joined(const std::vector<std::string>& names, const Shape& shape, Init init) const {
  Parameter parameter;
  for (const std::string& name : names) {
    parameter.names.push_back(prefix_ + name);
    parameter.initial.push_back(shared_->source.get(prefix_ + name, shape, init));
    if (role_ == Role::Idle && shared_->parameters != nullptr)
      shared_->parameters->idle[prefix_ + name] = parameter.initial.back();
  }
  if (role_ == Role::Idle) return {};

  Shape whole = shape;
  whole[0] *= std::ssize(names);
  const auto format = shape.size() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
  if (role_ == Role::Inference && shape.size() > 1 && compute().is_crowded()) {
    for (Tensor& part : parameter.initial) part = part.cpu().to(compute().dtype);
    return compute().stage(at::cat(parameter.initial).contiguous(format));
  }
  Tensor value = at::empty(whole, shared_->compute.options(), format);
  const auto parts = value.split(shape[0]);
  // Moved first and converted on the device, which is the faster at it.
  // Through pinned memory, the next tensor is read from its file while this one travels.
  for (const auto& [part, initial] : std::views::zip(parts, parameter.initial))
    part.copy_(compute().upload(compute().stage(initial)));
  if (role_ == Role::Trained) {
    parameter.value = value.requires_grad_();
    shared_->parameters->trained.push_back(std::move(parameter));
  }
  return value;
}

}  // namespace mcr::nn
