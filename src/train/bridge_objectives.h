#pragma once

#include "bridge/model_folder.h"
#include "train/objective.h"
#include "train/settings.h"

namespace mcr::train {

/// What the bridge's objectives share.
struct BridgeTraining {
  double rehearsal = 0;
  int crop = 0;
  bridge::ModelCard card;
  int64_t validation_steps = 20;
  Random random{0};  ///< for new weights
};

/// Trains a texture or a structure network from nothing.
std::unique_ptr<Objective> network_objective(const bridge::NetworkConfig& config, const BridgeTraining& training,
                                             const Compute& compute);

/// Trains guidance, with both networks frozen.
std::unique_ptr<Objective> guidance_objective(const bridge::GuidanceConfig& config, const nn::Component& texture,
                                              const nn::Component& structure, const BridgeTraining& training,
                                              const Compute& compute);

}  // namespace mcr::train
