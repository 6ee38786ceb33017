#pragma once

#include "train/recipe.h"

// The two networks of the mini base, trained from nothing. `architecture` names a diffusers config.json.
namespace mcr::train {

/// Reconstructs pictures through the latent's mean, and saves the scaling factor that gives latents unit variance.
/// Its loss has statistics of the batch in it, so it depends on how an update is split into batches.
std::unique_ptr<Recipe> vae_recipe(Config& config);

/// Predicts noise without text, in the latents of the VAE in the folder `vae`, under the schedule in the file
/// `scheduler`.
std::unique_ptr<Recipe> unet_recipe(Config& config);

}  // namespace mcr::train
