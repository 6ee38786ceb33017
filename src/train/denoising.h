#pragma once

#include "data/dataset.h"
#include "sdxl/encoder.h"
#include "sdxl/sampler.h"
#include "train/latents.h"

namespace mcr::train {

/// What a noise predictor is asked, and the answer.
struct Question {
  /// From what `Denoising::upload` gives, and "pooled" if that is among the inputs.
  static Question from(const Tensors& inputs);

  Tensor noisy_latent;  ///< in the networks' precision
  Tensor noise;         ///< float32
  sdxl::Conditioning conditioning;
};

/// Each sample's target, with its own timestep and noise. It is made on a loader's thread.
class Denoising {
 public:
  Denoising(const std::vector<data::Sample>& samples, const Latents& latents, const sdxl::NoiseSchedule& schedule,
            const Compute& compute);

  /// A question's tensors on the device, without text.
  Tensors upload(Latents& latents) const;

 private:
  Compute compute_;
  std::vector<Latents::Request> requests_;
  Tensor noise_, timestep_, sigma_, time_ids_;
};

}  // namespace mcr::train
