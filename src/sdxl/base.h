#pragma once

#include "sdxl/clip.h"

namespace mcr::sdxl {

/// An SDXL model in diffusers' layout. Opening it maps the files and loads nothing.
struct Base {
  /// `name` is a folder, or a hub model in Hugging Face's cache.
  static Base open(const std::string& name);

  /// Embeds the prompts, each cut to the tokenizers' length with one warning. An empty prompt stays zero, unless it
  /// accompanies another and the base asks for that. The text encoders are loaded only if needed, and freed after.
  std::vector<TextEmbedding> embed(const std::vector<std::string>& prompts, const Compute& compute) const;

  /// How many pixels lie along one latent cell.
  int64_t latent_factor() const;

  nn::Component unet;
  nn::Component vae;
  io::ModelConfig scheduler;
  io::fs::path folder;
};

}  // namespace mcr::sdxl
