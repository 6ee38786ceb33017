#pragma once

#include "nn/clip_layer.h"

namespace mcr::sdxl {

/// Token embeddings for cross-attention, and a summary of the whole prompt. Undefined tensors stand for zeros.
struct TextEmbedding {
  Tensor tokens;  ///< [1, 77, width]
  Tensor pooled;  ///< [1, pooled_width]
};

/// CLIP's text encoder as SDXL uses it: the tokens are the output of the last layer but one.
class ClipTextEncoder {
 public:
  /// Only an encoder that is `pooled` needs its last layer and its projection.
  ClipTextEncoder(nn::Component component, const Compute& compute, bool pooled);

  TextEmbedding operator()(const std::vector<int64_t>& ids) const;

  int64_t width() const { return token_embedding_.size(1); }
  int64_t pooled_width() const { return text_projection_->weight.size(0); }

 private:
  std::string origin_;
  int64_t end_id_;
  Tensor token_embedding_, position_embedding_;
  std::vector<nn::ClipLayer> layers_;
  nn::LayerNorm final_layer_norm_;
  std::optional<nn::Linear> text_projection_;
};

}  // namespace mcr::sdxl
