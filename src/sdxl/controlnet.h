#pragma once

#include "sdxl/encoder.h"

namespace mcr::sdxl {

/// The value that marks the hole in the hints of ControlNets trained here.
constexpr double kHoleValue = -1;

/// The ControlNet's input, in training and in removal: the image, and `hole_value` where the mask is set.
/// image: [..., H, W, 3] in [0, 1]; mask: [..., H, W, 1] of bool.
inline Tensor make_hint(const Tensor& image, const Tensor& mask, double hole_value) {
  return at::where(mask, hole_value, image);
}

/// diffusers' ControlNetModel.
class ControlNet {
 public:
  ControlNet(const nn::Weights& weights, const ControlNetConfig& config, Text text);

  /// [B, H, W, 3] to [B, h, w, width]. It does not depend on the timestep, so a removal needs it once.
  Tensor embed_hint(const Tensor& hint) const;

  /// What to add to the U-Net's features. `embedded_hint` may hold several hints for each latent, in a row.
  Features operator()(const Tensor& latent, const Conditioning& conditioning, const Tensor& embedded_hint) const;

 private:
  std::vector<nn::Conv2d> controlnet_cond_embedding_;
  Encoder encoder_;
  std::vector<nn::Conv2d> controlnet_down_blocks_;
  nn::Conv2d controlnet_mid_block_;
};

/// The U-Net's features plus `scale` times the ControlNet's, which may have several samples for each of the U-Net's.
Features steer(const Features& unet, const Features& control, double scale = 1);

/// A new ControlNet: the U-Net's encoder, a random hint network, and outputs of zero.
nn::Component controlnet_from_unet(const nn::Component& unet, int64_t latent_factor, Random random);

/// Refuses a ControlNet whose shapes do not fit the base's.
void check_fit(const nn::Component& controlnet, const nn::Component& unet, int64_t latent_factor);

}  // namespace mcr::sdxl
