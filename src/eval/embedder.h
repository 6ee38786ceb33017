#pragma once

#include "core/device.h"
#include "nn/source.h"

namespace mcr::eval {

inline cv::Rect central_square(cv::Size size) {
  const int side = std::min(size.width, size.height);
  return {(size.width - side) / 2, (size.height - side) / 2, side, side};
}

/// From 8-bit RGB pictures of any sizes to their features, [count, width].
using Embedder = std::function<Tensor(const std::vector<cv::Mat>& pictures)>;

/// FID's features: the 2048 of the Inception network in `pytorch-fid`, under that package's names.
Embedder inception_embedder(const nn::Component& component, const Compute& compute);

/// CMMD's features: CLIP's embedding of the central square, of unit length. The component is transformers' CLIPModel
/// or CLIPVisionModelWithProjection.
Embedder clip_embedder(const nn::Component& component, const Compute& compute);

}  // namespace mcr::eval
