#pragma once

#include "nn/layers.h"

namespace mcr::nn {

/// A layer of CLIP's transformer, for text or pictures.
struct ClipLayer {
  struct Settings {
    int64_t width, inner, heads;
    double eps;
    bool quick_gelu, causal;
  };

  ClipLayer(const Weights& weights, const Settings& settings)
      : settings(settings),
        layer_norm1(weights / "layer_norm1", settings.width, settings.eps),
        layer_norm2(weights / "layer_norm2", settings.width, settings.eps),
        qkv(weights / "self_attn", {"q_proj.", "k_proj.", "v_proj."}, settings.width, settings.width, true),
        out_proj(weights / "self_attn.out_proj", settings.width, settings.width),
        fc1(weights / "mlp.fc1", settings.width, settings.inner),
        fc2(weights / "mlp.fc2", settings.inner, settings.width) {}

  /// x: [B, L, width]
  Tensor operator()(const Tensor& x) const {
    const Tensor attended = self_attention(qkv(layer_norm1(x, {}).normed), settings.heads, settings.causal);
    const auto [sum, normed, _] = layer_norm2(x, out_proj(attended));
    const Tensor hidden = fc1(normed);
    return sum + fc2(settings.quick_gelu ? hidden * at::sigmoid(1.702 * hidden) : at::gelu(hidden));
  }

  Settings settings;
  LayerNorm layer_norm1, layer_norm2;
  Linear qkv, out_proj, fc1, fc2;
};

}  // namespace mcr::nn
