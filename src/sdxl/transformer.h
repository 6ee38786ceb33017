#pragma once

#include <unordered_map>

#include "nn/layers.h"

namespace mcr::sdxl {

/// The text that cross-attention reads. It keeps each frozen layer's keys and values, so they are computed once.
class TextContext {
 public:
  /// tokens: [T, 77, width], where each of the T texts serves an equal run of the batch. Undefined stands for zeros.
  explicit TextContext(Tensor tokens = {}) : tokens_(std::move(tokens)) {}

  bool is_zero() const { return !tokens_.defined(); }
  Tensor project(const nn::Linear& layer) const;

 private:
  Tensor tokens_;
  mutable std::unordered_map<const nn::Linear*, Tensor> projected_;
};

/// Whether a network will ever see text. With zero text, cross-attention equals its output bias, since keys and values
/// have none; its other tensors are then neither loaded nor trained.
enum class Text : uint8_t { Zero, Prompted };

struct TransformerSettings {
  int64_t width = 0;
  int64_t heads = 0;
  int64_t depth = 0;
  int64_t groups = 0;
  int64_t text_width = 0;
  Text text = Text::Zero;
};

/// diffusers' BasicTransformerBlock.
struct TransformerBlock {
  TransformerBlock(const nn::Weights& weights, const TransformerSettings& settings);

  /// The residual stream is `x + update`. The addition is left to the next norm, which does it in the same pass.
  struct Stream {
    Tensor x;  // [B, L, width]
    Tensor update;
  };
  Stream operator()(const Stream& input, const TextContext& text) const;

  int64_t heads;
  nn::LayerNorm norm1, norm2, norm3;
  nn::NormedLinear attn1_qkv, attn2_q, ff_in;
  nn::Linear attn1_out, attn2_kv, attn2_out, ff_out;
};

/// diffusers' Transformer2DModel with linear projections.
struct Transformer {
  Transformer(const nn::Weights& weights, const TransformerSettings& settings);

  /// x: [B, H, W, width].
  Tensor operator()(const Tensor& x, const TextContext& text) const;

  nn::GroupNorm norm;
  nn::Linear proj_in;
  std::vector<TransformerBlock> transformer_blocks;
  nn::Linear proj_out;

 private:
  Tensor forward(const Tensor& x, const TextContext& text) const;
};

}  // namespace mcr::sdxl
