#pragma once

#include <optional>

#include "nn/layers.h"

namespace mcr::sdxl {

struct ResnetSettings {
  int64_t groups = 32;
  double eps = 1e-5;
  int64_t time_width = 0;  ///< 0 for a block without a time embedding
};

/// diffusers' ResnetBlock2D, for the U-Net and the VAE.
struct Resnet {
  Resnet(const nn::Weights& weights, int64_t in, int64_t out, const ResnetSettings& settings);

  /// x: [B, H, W, in]; time: [B, time_width], already through SiLU.
  Tensor operator()(const Tensor& x, const Tensor& time = {}) const;

  nn::GroupNorm norm1;
  nn::Conv2d conv1;
  std::optional<nn::Linear> time_emb_proj;
  nn::GroupNorm norm2;
  nn::Conv2d conv2;
  std::optional<nn::Conv2d> conv_shortcut;

 private:
  Tensor forward(const Tensor& x, const Tensor& time) const;
};

}  // namespace mcr::sdxl
