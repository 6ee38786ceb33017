#pragma once

#include "sdxl/encoder.h"

namespace mcr::sdxl {

/// The U-Net's up blocks and output layers.
class Decoder {
 public:
  Decoder(const nn::Weights& weights, const UNetConfig& config, Text text);

  /// The predicted noise, [B, h, w, 4].
  Tensor operator()(Features features, const TextContext& text) const {
    return outer(inner(std::move(features), text), text);
  }

  /// The blocks below the latent's own size. It uses up their skips, and leaves its result as the middle.
  Features inner(Features features, const TextContext& text) const;
  /// The rest.
  Tensor outer(Features features, const TextContext& text) const;

 private:
  struct Block {
    void operator()(Features& features, const TextContext& text) const;

    std::vector<Layer> layers;
    std::optional<nn::Conv2d> upsampler;
  };

  std::vector<Block> up_blocks_;
  nn::GroupNorm conv_norm_out_;
  nn::Conv2d conv_out_;
};

/// diffusers' UNet2DConditionModel, in two halves because a ControlNet joins between them.
struct UNet {
  /// If `weights` are Frozen, that holds for the decoder only: no gradient of a ControlNet reaches the encoder.
  UNet(const nn::Weights& weights, const UNetConfig& config, Text text);

  Encoder encoder;
  Decoder decoder;
};

}  // namespace mcr::sdxl
