#pragma once

#include "bridge/model.h"
#include "bridge/sampler.h"
#include "core/canvas.h"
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

  /// The images may have any size, and are not read in their holes. Outside those, the results are the images.
  std::vector<cv::Mat> operator()(Canvases canvases) const;

 private:
  /// By the network for the state's channels, with guidance if there are priors, even undefined ones.
  Tensor estimate(const State& state, const std::optional<Priors>& priors = {}) const;

  double guidance_scale_;
  Model model_;
  Compute compute_;
  Sampler sampler_;
  Sampler structure_sampler_;
  mutable gpu::Graphs graphs_;
};

}  // namespace mcr::bridge
