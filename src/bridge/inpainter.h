#pragma once

#include "bridge/model.h"
#include "bridge/sampler.h"
#include "core/gpu.h"

namespace mcr::bridge {

struct InpaintSettings {
  int64_t steps = 20;
  std::string sampler;
  double guidance_scale = 1;
  bool use_graphs = true;
};

/// Fills a hole by walking the texture bridge, and while it is guided, the structure bridge beside it.
class Inpainter {
 public:
  Inpainter(Model model, const Compute& compute, const InpaintSettings& settings);
  Inpainter(const Inpainter&) = delete;
  Inpainter& operator=(const Inpainter&) = delete;
  ~Inpainter() = default;

  /// image: float32 RGB in [0, 1] of any size, which is not read in the hole. Outside the hole, the result is the
  /// image.
  cv::Mat operator()(const cv::Mat& image, const cv::Mat& hole, Random random) const;

 private:
  /// From a State's tensors, by the network for its channels. Two more, the priors, ask for guidance. It is one
  /// function so that its CUDA graphs are dropped together.
  Tensor estimate(const std::vector<Tensor>& inputs) const;

  double guidance_scale_;
  Model model_;
  Compute compute_;
  Sampler sampler_;
  Sampler structure_sampler_;
  gpu::Function estimate_;
};

}  // namespace mcr::bridge
