#include "bridge/model.h"

#include <ranges>

#include "core/gpu.h"

namespace mcr::bridge {

Tensor Model::guided(const State& state, const Priors& priors, double scale) const {
  Features steering;
  Features features;
  // Training keeps to one stream.
  gpu::side_by_side(
      at::GradMode::is_enabled() ? at::kCPU : state.end.device(), [&] { steering = (*guidance)(state, priors); },
      [&] { features = texture->encode(state); });
  for (const auto& [skip, change] : std::views::zip(features.skips, steering.skips))
    skip = at::add(skip, change, scale);
  features.middle = at::add(features.middle, steering.middle, scale);
  return texture->estimate(texture->decode(std::move(features), state), state);
}

Priors Model::priors(const State& state, const Tensor& estimate, const Tensor& noise) const {
  return {state.end + estimate, state.end + structure->step_back(state, estimate, noise)};
}

}  // namespace mcr::bridge
