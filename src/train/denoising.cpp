#include "train/denoising.h"

namespace mcr::train {

Denoising::Denoising(const std::vector<data::Sample>& samples, const Latents& latents,
                     const sdxl::NoiseSchedule& schedule, const Compute& compute)
    : compute_(compute) {
  std::vector<Tensor> noise;
  std::vector<float> timesteps;
  std::vector<float> sigmas;
  std::vector<float> time_ids;
  for (const data::Sample& sample : samples) {
    requests_.push_back(latents.request(sample.target));
    noise.push_back(
        normal(sample.random.fork("noise"), latents.config().latent_shape(sample.target.rows, sample.target.cols)));
    timesteps.push_back(static_cast<float>(sample.random.fork("timestep").below(schedule.size())));
    sigmas.push_back(static_cast<float>(schedule.sigma(timesteps.back())));
    time_ids.append_range(sample.time_ids);
  }
  noise_ = compute.stage(at::cat(noise));
  timestep_ = compute.stage(at::tensor(timesteps));
  sigma_ = compute.stage(at::tensor(sigmas).view({-1, 1, 1, 1}));
  time_ids_ = compute.stage(at::tensor(time_ids).view({-1, 6}));
}

Tensors Denoising::upload(Latents& latents) const {
  const Tensor noise = compute_.upload(noise_);
  return {{"noisy_latent", compute_.cast(sdxl::add_noise(latents(requests_), noise, compute_.upload(sigma_)))},
          {"noise", noise},
          {"timestep", compute_.upload(timestep_)},
          {"time_ids", compute_.upload(time_ids_)}};
}

Question Question::from(const Tensors& inputs) {
  return {inputs.at("noisy_latent"),
          inputs.at("noise"),
          {inputs.at("timestep"), optional_in(inputs, "pooled"), inputs.at("time_ids")}};
}

}  // namespace mcr::train
