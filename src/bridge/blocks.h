#pragma once

#include <optional>

#include "nn/layers.h"

// The blocks of GOUB's network, under its key names.
namespace mcr::bridge {

class ResBlock {
 public:
  ResBlock(const nn::Weights& weights, int64_t in, int64_t out, int64_t time_width);

  /// x: [B, H, W, in]; time: [B, time_width], already through SiLU.
  Tensor operator()(const Tensor& x, const Tensor& time) const;

 private:
  Tensor forward(const Tensor& x, const Tensor& time) const;

  nn::Linear mlp_;
  nn::Conv2d block1_, block2_;
  std::optional<nn::Conv2d> res_conv_;
};

/// Linear attention between two norms, added to its input.
class Attention {
 public:
  Attention(const nn::Weights& weights, int64_t width);

  Tensor operator()(const Tensor& x) const;

 private:
  Tensor forward(const Tensor& x) const;
  Tensor norm(const Tensor& x, const Tensor& gain) const;

  Tensor gain_in_;
  nn::Conv2d to_qkv_, to_out_;
  Tensor gain_out_;
  Tensor no_bias_;
};

}  // namespace mcr::bridge
