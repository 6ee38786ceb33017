#include "bridge/sampler.h"

#include "core/error.h"

namespace mcr::bridge {

Sampler::Sampler(const ProcessSettings& process, const std::string& name, int64_t steps)
    : process_(process),
      kind_(name == "sde"   ? Kind::Sde
            : name == "ode" ? Kind::Ode
                            : Kind::Posterior) {
  if (kind_ == Kind::Posterior && !name.empty() && name != "posterior")
    refuse("unknown sampler '{}' for a bridge; use posterior, sde or ode", name);
  if (steps < 1 || steps > process.timesteps)
    refuse("the steps must be from 1 to {} for this bridge, not {}", process.timesteps, steps);
  if (kind_ == Kind::Sde && steps != process.timesteps)
    refuse("the sampler sde cannot skip steps; give it --steps {}", process.timesteps);
  for (int64_t left = steps; left >= 0; --left) timesteps_.push_back(process.timesteps * left / steps);
}

Tensor Sampler::step(size_t index, const Tensor& offset, const Tensor& estimate,
                     const std::function<Tensor()>& draw) const {
  const int64_t t = timesteps_.at(index);
  const auto [state, clean, deviation] = process_.posterior(timesteps_.at(index + 1), t);
  const Tensor mean = at::add(offset * state, estimate, clean);
  const double noise = kind_ == Kind::Posterior ? deviation : kind_ == Kind::Sde ? process_.diffusion(t) : 0;
  return noise == 0 ? mean : at::add(mean, draw(), noise);
}

}  // namespace mcr::bridge
