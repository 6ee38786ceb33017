#pragma once

#include "io/hub.h"
#include "sdxl/clip.h"
#include "sdxl/lora.h"

namespace mcr::sdxl {

constexpr const char* kStockBase = "stabilityai/stable-diffusion-xl-base-1.0";

/// What only prompts need.
struct TextParts {
  std::array<nn::Component, 2> encoders;
  std::array<io::fs::path, 2> tokenizers;
  bool empty_is_zero = true;
};

/// An SDXL model. Opening it maps the files and loads nothing.
struct Base {
  /// `name` is a folder in diffusers' layout or a single file, here or on the hub. `vae` stands in for its own.
  static Base open(const std::string& name, const OnDownload& on_download = {},
                   const std::optional<nn::Component>& vae = {});
  /// That base's `latent_factor`, for which no weights are downloaded.
  static int64_t latent_factor_of(const std::string& name);

  /// With the LoRA's changes, which are worked out on `device`.
  Base with(const Lora& lora, at::Device device) const;

  /// Embeds the prompts, each cut to the tokenizers' length with one warning. An empty prompt stays zero, unless it
  /// accompanies another and the base asks for that. The text encoders are loaded only if needed, and freed after.
  std::vector<TextEmbedding> embed(const std::vector<std::string>& prompts, const Compute& compute) const;

  /// How many pixels lie along one latent cell.
  int64_t latent_factor() const;

  nn::Component unet;
  nn::Component vae;
  io::ModelConfig scheduler;
  std::function<TextParts()> open_text;  ///< which may download them
};

}  // namespace mcr::sdxl
