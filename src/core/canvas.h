#pragma once

#include <ranges>
#include <span>

#include "core/tensor.h"

namespace mcr {

/// A picture for a model to paint in.
struct Canvas {
  cv::Mat image;                                            ///< float32 RGB in [0, 1]
  cv::Mat hole;                                             ///< 8 bits, non-zero where it is to paint
  Random random;                                            ///< for its noise
  std::function<void(double)> on_progress = [](double) {};  ///< hears what share is painted, and may throw
};

/// All of one size.
using Canvases = std::span<const Canvas>;

inline void report_progress(Canvases canvases, double share) {
  for (const Canvas& canvas : canvases) canvas.on_progress(share);
}

/// The batch of what `part_of` gives for each canvas.
Tensor batch_of(Canvases canvases, const auto& part_of) {
  return at::cat(canvases | std::views::transform(part_of) | std::ranges::to<std::vector>());
}

/// Float32 copies of a batch's pictures.
inline std::vector<cv::Mat> to_mats(const Tensor& batch) {
  return batch.unbind() | std::views::transform(to_mat) | std::ranges::to<std::vector>();
}

}  // namespace mcr
