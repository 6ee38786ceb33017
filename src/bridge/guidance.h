#pragma once

#include "bridge/network.h"

namespace mcr::bridge {

/// What the structure network says at one timestep, as pictures of one channel.
struct Priors {
  static Priors from(const Tensors& named) { return {optional_in(named, "global"), optional_in(named, "consistent")}; }
  Tensors named() const { return {{"global", global}, {"consistent", consistent}}; }

  Tensor global;      ///< its estimate of y_0
  Tensor consistent;  ///< a draw of y_(t-1) from the posterior under that estimate
};

/// The weights of the two priors at the time tau = t / T.
double consistent_weight(double tau);
double global_weight(double tau);

/// Steers a frozen texture network by the priors, as a ControlNet does.
class Guidance {
 public:
  Guidance(const nn::Weights& weights, const GuidanceConfig& config, const NetworkConfig& texture, at::Device device);

  const GuidanceConfig& config() const { return config_; }

  /// What to add to the texture network's skips and middle. Priors that it does not use may be undefined.
  Features operator()(const State& state, const Priors& priors) const;

 private:
  /// Four convolutions with SiLU, and one that starts at zero.
  struct Block {
    Block(const nn::Weights& weights, int64_t in, int64_t width, int64_t out);
    Tensor operator()(const Tensor& picture) const;
    std::vector<nn::Conv2d> layers;
  };

  Tensor fuse(const State& state, const Priors& priors) const;

  GuidanceConfig config_;
  NetworkConfig texture_;
  Tensor weights_;  // for each t: the global prior's, and the consistent one's
  Block image_;
  std::optional<Block> global_, consistent_;
  std::optional<nn::Conv2d> join_;
  std::optional<Encoder> encoder_;
  std::vector<nn::Conv2d> skips_;
  nn::Conv2d middle_;
};

/// A new module: a copy of the texture network's encoder, random blocks, and outputs of zero.
nn::Source guidance_from(const nn::Source& texture, Random random);

}  // namespace mcr::bridge
