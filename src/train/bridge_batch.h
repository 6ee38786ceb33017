#pragma once

#include "bridge/network.h"
#include "data/samples.h"

namespace mcr::train {

/// Both ends of one bridge for each sample of a batch, with a timestep and noise. It is made on a loader's thread.
/// For the same samples, texture and structure get the same crops and timesteps.
class BridgeBatch {
 public:
  struct Settings {
    /// The share of texture samples that stand where the mean-ODE would: half of them at its start, and the others on
    /// the way to the network's own first estimate, without noise.
    double rehearsal = 0;
    int crop = 0;  ///< the side of a random, perhaps mirrored, part with some of the hole in it; 0 for the whole
    int64_t first_timestep = 1;
    int64_t last_timestep = 1;
  };
  BridgeBatch(const std::vector<data::Sample>& samples, const bridge::Network& network, const Settings& settings,
              const Compute& compute);

  /// A State's tensors, and "truth", which is x_0 - x_T, on the device.
  Tensors upload() const;
  /// Standard normal noise for the step to t - 1, on the device.
  Tensor next_noise() const { return compute_.upload(next_noise_); }

 private:
  const bridge::Network* network_;
  Compute compute_;
  bridge::State staged_;
  Tensor truth_;
  Tensor next_noise_;  // of structure only
  Tensor rehearsed_;   // the samples that need a first estimate,
  Tensor progress_;    // and how much of it each has
};

}  // namespace mcr::train
