#pragma once

#include "sdxl/resnet.h"

// diffusers' AutoencoderKL, in halves that load separately. Latents include the scaling factor.
namespace mcr::sdxl {

struct VaeConfig {
  explicit VaeConfig(io::ModelConfig config);

  /// How many pixels lie along one latent cell.
  int64_t factor() const { return int64_t{1} << (widths.size() - 1); }
  /// The shape of one picture's latent.
  nn::Shape latent_shape(int64_t height, int64_t width) const {
    return {1, height / factor(), width / factor(), latent_channels};
  }
  ResnetSettings resnet() const { return {.groups = groups, .eps = 1e-6}; }

  std::vector<int64_t> widths;
  int64_t layers;
  int64_t groups;
  int64_t latent_channels;
  double scaling_factor;
  bool attention;
};

/// The middle block that both halves have.
class VaeMiddle {
 public:
  VaeMiddle(const nn::Weights& weights, const VaeConfig& config);
  Tensor operator()(const Tensor& input) const;

 private:
  struct Attention {
    nn::GroupNorm group_norm;
    nn::Linear qkv, to_out;
  };

  Resnet first_, second_;
  std::optional<Attention> attention_;
};

/// The ResNet blocks of one level, and the convolution that leads to the next.
struct VaeBlock {
  std::vector<Resnet> resnets;
  std::optional<nn::Conv2d> sampler;
};

class VaeEncoder {
 public:
  VaeEncoder(const nn::Weights& weights, const VaeConfig& config);

  /// image: [B, H, W, 3] in [-1, 1]. Gives the mean and the log-variance, unscaled, joined on the last dimension.
  Tensor moments(const Tensor& image) const;
  /// The latent's mean, [B, h, w, 4], in float32.
  Tensor operator()(const Tensor& image) const;

 private:
  double scaling_factor_;
  nn::Conv2d conv_in_;
  std::vector<VaeBlock> down_blocks_;
  VaeMiddle mid_block_;
  nn::GroupNorm conv_norm_out_;
  nn::Conv2d conv_out_, quant_conv_;
};

class VaeDecoder {
 public:
  VaeDecoder(const nn::Weights& weights, const VaeConfig& config);

  /// latent: [B, h, w, 4] in any precision. Gives [B, H, W, 3], about in [-1, 1].
  Tensor operator()(const Tensor& latent) const;

 private:
  double scaling_factor_;
  nn::Conv2d post_quant_conv_, conv_in_;
  VaeMiddle mid_block_;
  std::vector<VaeBlock> up_blocks_;
  nn::GroupNorm conv_norm_out_;
  nn::Conv2d conv_out_;
};

}  // namespace mcr::sdxl
