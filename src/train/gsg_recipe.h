#pragma once

#include "train/recipe.h"

namespace mcr::train {

/// A diffusion bridge with structure guidance, in the stages texture, structure and guidance.
std::unique_ptr<Recipe> gsg_recipe(Config& config);

}  // namespace mcr::train
