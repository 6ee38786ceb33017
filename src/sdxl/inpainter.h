#pragma once

#include "core/gpu.h"
#include "sdxl/base.h"
#include "sdxl/networks.h"
#include "sdxl/sampler.h"
#include "sdxl/vae.h"

namespace mcr::sdxl {

constexpr double kDefaultGuidance = 5;

struct InpaintSettings {
  int64_t steps = 20;
  std::string sampler;  ///< empty for the base's own
  TextEmbedding prompt;
  TextEmbedding negative_prompt;
  double guidance = 1;  ///< classifier-free guidance applies above 1, and only with text
  double control_scale = 1;
  double hole_value = kHoleValue;
  /// After each step through all the networks, this many reuse the ControlNet's and the U-Net's inner features, as
  /// DeepCache does. The last step never does. Above 0 it changes the result.
  int64_t reuse = 0;
  bool use_graphs = true;
};

/// Fills a hole with SDXL and a ControlNet, as diffusers' StableDiffusionXLControlNetInpaintPipeline does at
/// strength 1.
class Inpainter {
 public:
  Inpainter(const Base& base, const nn::Component& controlnet, const Compute& compute, const InpaintSettings& settings);
  /// With networks that are already loaded.
  Inpainter(const Base& base, std::shared_ptr<const Networks> networks, const Compute& compute,
            const InpaintSettings& settings);
  Inpainter(const Inpainter&) = delete;
  Inpainter& operator=(const Inpainter&) = delete;
  ~Inpainter() = default;

  const VaeConfig& vae_config() const { return vae_config_; }

  /// image: [B, H, W, 3] float32 in [0, 1], whose hole the caller has already erased; hole: [B, H, W, 1] of bool.
  /// H and W are multiples of the latent factor. Gives the decoded picture, like `image` but not clamped, on the
  /// device.
  Tensor operator()(
      const Tensor& image, const Tensor& hole, const Tensor& noise, const Sampler::Draw& draw = {},
      const std::function<void(double)>& on_progress = [](double) {}) const;

 private:
  /// The guided "noise", from "latent", "timestep" and "time_ids", and either the embedded "hint" or the other results
  /// of an earlier call that had one.
  Tensors predict(const Tensors& inputs) const;

  Compute compute_;
  InpaintSettings settings_;
  Sampler sampler_;
  VaeConfig vae_config_;
  Conditioning text_;  // with guidance, the negative prompt's row and then the prompt's
  std::shared_ptr<const Networks> networks_;
  VaeEncoder vae_encoder_;
  VaeDecoder vae_decoder_;
  mutable gpu::Graphs graphs_;
};

}  // namespace mcr::sdxl
