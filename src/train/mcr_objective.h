#pragma once

#include "train/recipe.h"

namespace mcr::train {

/// A ControlNet, trained with Mask Consistency Regularization.
std::unique_ptr<Recipe> mcr_recipe(Config& config);

}  // namespace mcr::train
