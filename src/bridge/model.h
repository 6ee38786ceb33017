#pragma once

#include "bridge/guidance.h"

namespace mcr::bridge {

/// A texture network, and perhaps the guidance for it.
struct Model {
  /// The texture network's estimate of x_0 - x_T under guidance.
  Tensor guided(const State& state, const Priors& priors, double scale = 1) const;
  /// The priors at a point on the structure bridge, from the structure network's estimate there. `noise` is standard
  /// normal.
  Priors priors(const State& state, const Tensor& estimate, const Tensor& noise) const;

  std::shared_ptr<const Network> texture;
  std::shared_ptr<const Network> structure;  ///< null unless the guidance uses a prior
  std::shared_ptr<const Guidance> guidance;  ///< may be null
};

}  // namespace mcr::bridge
