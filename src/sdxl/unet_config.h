#pragma once

#include "io/model_config.h"
#include "sdxl/resnet.h"
#include "sdxl/transformer.h"

namespace mcr::sdxl {

// Why the other kinds of model that people have are refused
constexpr const char* kNotSdxl =
    "is not SDXL, but perhaps Stable Diffusion 1.5 or 2; only SDXL and its fine-tunes work";
constexpr const char* kNotEpsilon =
    "belongs to a v-prediction or EDM model; only bases that predict the noise work, as stock SDXL does";
constexpr const char* kUnion = "belongs to a union ControlNet, which is another network and is not implemented";

/// The settings that a U-Net and a ControlNet share.
struct EncoderConfig {
  struct Level {
    int64_t width = 0;
    int64_t layers = 0;
    int64_t heads = 0;
    int64_t depth = 0;  ///< transformer blocks in each attention layer
    bool attention = false;
  };

  /// Reads and checks the shared keys; the caller reads its own and finishes.
  explicit EncoderConfig(io::ModelConfig& config);

  int64_t time_width() const { return 4 * levels[0].width; }
  ResnetSettings resnet() const { return {groups, eps, time_width()}; }
  TransformerSettings transformer(const Level& level, Text text) const {
    return {level.width, level.heads, level.depth, groups, text_width, text};
  }
  /// The widths of the encoder's skip connections, in order.
  std::vector<int64_t> skip_widths() const;

  std::vector<Level> levels;
  int64_t latent_channels;
  int64_t groups;
  double eps;
  int64_t text_width;
  int64_t pooled_width;
  int64_t size_embedding_width;  ///< for each of the six size and crop values
  bool flip_sin_to_cos;
  double freq_shift;
};

struct UNetConfig {
  explicit UNetConfig(io::ModelConfig config);

  EncoderConfig encoder;
  std::vector<bool> up_attention;  ///< from the deepest level up
};

struct ControlNetConfig {
  explicit ControlNetConfig(io::ModelConfig config);

  /// How many pixels of the hint lie along one latent cell.
  int64_t hint_factor() const { return int64_t{1} << (hint_widths.size() - 1); }

  EncoderConfig encoder;
  std::vector<int64_t> hint_widths;
};

/// The config.json of a new ControlNet for this U-Net, whose VAE shrinks by `latent_factor`.
io::ModelConfig controlnet_config_for(const io::ModelConfig& unet, int64_t latent_factor);

}  // namespace mcr::sdxl
