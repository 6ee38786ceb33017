#pragma once

#include "train/loop.h"

namespace mcr::train {

/// Trains a ControlNet with Mask Consistency Regularization. The whole config is checked before any model loads.
/// Gives whether all steps are done.
bool train_mcr(Config& config, const Observer& observer);

}  // namespace mcr::train
