#pragma once

#include <optional>

#include "core/tensor.h"
#include "io/model_config.h"

namespace mcr::sdxl {

/// The noise levels that a base was trained with, from its scheduler_config.json.
class NoiseSchedule {
 public:
  /// Reads its own keys and leaves the rest, which belong to the samplers.
  explicit NoiseSchedule(io::ModelConfig& config);

  int64_t size() const { return std::ssize(sigmas_); }
  /// The ratio of noise to signal, interpolated between whole timesteps.
  double sigma(double timestep) const;
  /// The inverse, interpolated in the logarithm.
  double timestep(double sigma) const;

 private:
  std::vector<double> sigmas_;
};

/// The noisy latent that the U-Net is trained on. sigma: [B, 1, 1, 1].
inline Tensor add_noise(const Tensor& latent, const Tensor& noise, const Tensor& sigma) {
  return (latent + sigma * noise) * (sigma.square() + 1).rsqrt();
}

/// Euler, DDIM, DPM++ 2M and LCM, each as diffusers computes it.
/// Latents are kept as the U-Net takes them: (signal + sigma * noise) / sqrt(1 + sigma^2).
class Sampler {
 public:
  /// `name` is "euler", "ddim", "dpmpp2m", "lcm", or empty for the one that the config names.
  Sampler(io::ModelConfig config, const std::string& name, int64_t steps);

  using Predict = std::function<Tensor(const Tensor& latent, double timestep)>;
  /// New noise for after this step, which only LCM asks for.
  using Draw = std::function<Tensor(int64_t step)>;

  /// Denoises from `noise`. After each step the latent outside `hole` is reset to `known`, at that step's noise level.
  Tensor run(const Predict& predict, const Tensor& noise, const Tensor& known, const Tensor& hole,
             const Draw& draw) const;

 private:
  struct Step {
    double timestep = 0;
    double sigma = 0;
    double next_sigma = 0;
    double extrapolation = 0;  // how far to go beyond this step's clean estimate, away from the one before
  };

  std::vector<Step> steps_;
  double initial_scale_ = 1;
  std::optional<double> lcm_time_scale_;
};

}  // namespace mcr::sdxl
