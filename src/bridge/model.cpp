#include "bridge/model.h"

namespace mcr::bridge {

Tensor Model::guided(const State& state, const Priors& priors, double scale) const {
  return texture->estimate(texture->decode(guidance->steer(texture->encode(state), state, priors, scale), state),
                           state);
}

Priors Model::priors(const State& state, const Tensor& estimate, const Tensor& noise) const {
  return {state.end + estimate, state.end + structure->step_back(state, estimate, noise)};
}

}  // namespace mcr::bridge
