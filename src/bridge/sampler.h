#pragma once

#include <functional>

#include "bridge/process.h"
#include "core/tensor.h"

namespace mcr::bridge {

/// Walks a bridge from T to 0. All three kinds move to the posterior's mean under the current estimate of x_0, which
/// for one timestep is the reverse SDE's Euler mean. They differ in the noise that they add.
class Sampler {
 public:
  /// `name` is "posterior" (also if empty), "sde" or "ode". The SDE must take every timestep.
  Sampler(const ProcessSettings& process, const std::string& name, int64_t steps);

  /// From T down to 0, evenly spaced.
  const std::vector<int64_t>& timesteps() const { return timesteps_; }

  /// The offset from x_T at timesteps()[index + 1], from that at timesteps()[index]. `draw` gives standard normal
  /// noise, and is called only if the step needs some.
  Tensor step(size_t index, const Tensor& offset, const Tensor& estimate, const std::function<Tensor()>& draw) const;

 private:
  enum class Kind : uint8_t { Posterior, Sde, Ode };

  Process process_;
  Kind kind_;
  std::vector<int64_t> timesteps_;
};

}  // namespace mcr::bridge
