#pragma once

#include "sdxl/unet_config.h"

namespace mcr::sdxl {

/// What a network is told beside the latent. Each row serves an equal run of the samples.
struct Conditioning {
  Tensor timestep;  ///< [B] float32
  Tensor pooled;    ///< [B, pooled_width]; undefined stands for zeros
  Tensor time_ids;  ///< [B, 6] float32: original height and width, crop top and left, target height and width
  std::shared_ptr<const TextContext> text = std::make_shared<TextContext>();
};

/// What the decoder needs from the encoder.
struct Features {
  std::vector<Tensor> skips;  ///< each [B, h, w, width]
  Tensor middle;
  Tensor time;  ///< [B, time_width], through SiLU
};

/// A ResNet block, and the attention layer that follows it on levels that have one.
struct Layer {
  Layer(const nn::Weights& block, size_t index, int64_t in, const EncoderConfig& config,
        const EncoderConfig::Level& level, Text text);

  Tensor operator()(const Tensor& x, const Tensor& time, const TextContext& text) const;

  Resnet resnet;
  std::optional<Transformer> attention;
};

/// The embeddings, down blocks and middle block. The U-Net and the ControlNet each have one.
class Encoder {
 public:
  Encoder(const nn::Weights& weights, const EncoderConfig& config, Text text);

  /// latent: [B, h, w, 4]. `hint` ([B * n, h, w, width], or undefined) is added after the first convolution; each run
  /// of n hints shares one sample's latent and conditioning.
  Features operator()(const Tensor& latent, const Conditioning& conditioning, const Tensor& hint = {}) const;
  /// Only the time and the skips at the latent's own size, which are a small part of the work.
  Features outer(const Tensor& latent, const Conditioning& conditioning, const Tensor& hint = {}) const;

 private:
  struct Embedding {
    Embedding(const nn::Weights& weights, int64_t in, int64_t out);
    Tensor operator()(const Tensor& x) const { return linear_2(at::silu(linear_1(x))); }
    nn::Linear linear_1, linear_2;
  };
  struct Block {
    std::vector<Layer> layers;
    std::optional<nn::Conv2d> downsampler;
  };

  Tensor embed(const Conditioning& conditioning, at::ScalarType dtype) const;
  Tensor sinusoid(const Tensor& values, int64_t width) const;

  EncoderConfig config_;
  Embedding time_embedding_, add_embedding_;
  nn::Conv2d conv_in_;
  std::vector<Block> down_blocks_;
  std::vector<Layer> mid_block_;
};

/// Each sample of `x` as many times in a row as fills a batch of `batch`.
Tensor repeat_to(const Tensor& x, int64_t batch);

}  // namespace mcr::sdxl
