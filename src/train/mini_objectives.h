#pragma once

#include "train/loop.h"

// The two networks of the mini base, trained from nothing. `architecture` names a diffusers config.json.
namespace mcr::train {

/// Reconstructs pictures through the latent's mean, and saves the scaling factor that gives latents unit variance.
bool train_vae(Config& config, const Observer& observer);

/// Predicts noise without text, in the latents of the VAE in the folder `vae`, under the schedule in the file
/// `scheduler`.
bool train_unet(Config& config, const Observer& observer);

}  // namespace mcr::train
