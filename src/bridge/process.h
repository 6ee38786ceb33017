#pragma once

#include <cstdint>
#include <vector>

namespace mcr::bridge {

struct ProcessSettings {
  int64_t timesteps = 100;    ///< T
  double noise = 30.0 / 255;  ///< the stationary standard deviation
  double decay = 0.005;       ///< what would be left of the start at T, without the bridge

  bool operator==(const ProcessSettings&) const = default;
};

/// The generalized Ornstein-Uhlenbeck bridge from x_0, the clean picture, to x_T, the masked one. Every state is given
/// as its offset from x_T: u_t = x_t - x_T, so that u_0 is what a model must find and u_T is zero.
class Process {
 public:
  explicit Process(const ProcessSettings& settings = {});

  int64_t timesteps() const { return settings_.timesteps; }
  double theta(int64_t t) const { return theta_.at(t); }

  /// u_r is `state` * u_t + `clean` * u_0, plus normal noise of this deviation.
  struct Normal {
    double state = 0, clean = 0, deviation = 0;
  };
  /// For any r < t. With t = T, it is the marginal.
  Normal posterior(int64_t r, int64_t t) const;
  Normal marginal(int64_t t) const;
  /// The deviation of the noise that a step of the reverse SDE adds.
  double diffusion(int64_t t) const;

  /// An estimate of u_0: `state` * u_t + `output` * the network's output.
  struct Estimate {
    double state = 0, output = 0;
  };
  /// The u_0 whose posterior mean at t - 1 is the reverse SDE's Euler mean under this predicted noise. At T, where
  /// there is no score, it is zero.
  Estimate from_noise(int64_t t) const;

 private:
  ProcessSettings settings_;
  double dt_;
  std::vector<double> theta_;
  std::vector<double> integral_;  // of theta
};

}  // namespace mcr::bridge
