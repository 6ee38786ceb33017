#pragma once

#include "bridge/blocks.h"
#include "bridge/config.h"

namespace mcr::bridge {

/// A point on a bridge. The pictures are [B, H, W, channels] in float32.
struct State {
  static State from(const Tensors& named) {
    return {named.at("offset"), named.at("end"), named.at("hole"), named.at("t")};
  }
  Tensors named() const { return {{"offset", offset}, {"end", end}, {"hole", hole}, {"t", t}}; }

  Tensor offset;  ///< x_t - x_T
  Tensor end;     ///< x_T
  Tensor hole;    ///< one channel: 1 in the hole, and 0 elsewhere
  Tensor t;       ///< [B] of int64
};

/// What the decoder needs from the encoder.
struct Features {
  Tensor stem;
  std::vector<Tensor> skips;
  Tensor middle;
  Tensor time;  ///< through SiLU
};

/// Pads on the right and at the bottom to the multiple that this network needs.
Tensor padded(const Tensor& picture, const NetworkConfig& config);

/// The stem, down levels and middle. The guidance module has a copy of the texture network's.
class Encoder {
 public:
  Encoder(const nn::Weights& weights, const NetworkConfig& config);

  /// `extra`, if defined, is added to the stem's output.
  Features operator()(const State& state, const Tensor& extra = {}) const;

 private:
  struct Level {
    ResBlock first;
    ResBlock second;
    std::optional<Attention> attention;
    nn::Conv2d down;
  };

  Tensor embed(const Tensor& t) const;

  NetworkConfig config_;
  nn::Linear time_in_, time_out_;
  nn::Conv2d init_conv_;
  Tensor gains_;
  std::vector<Level> downs_;
  std::optional<ResBlock> mid_block1_;
  std::optional<Attention> mid_attn_;
  std::optional<ResBlock> mid_block2_;
};

/// GOUB's U-Net, and the bridge that it works on.
class Network {
 public:
  /// If `weights` are Frozen, that holds for the decoder only: no gradient of the guidance reaches the encoder.
  Network(const nn::Weights& weights, const NetworkConfig& config, at::Device device);

  const NetworkConfig& config() const { return config_; }
  const Process& process() const { return process_; }

  Features encode(const State& state) const { return encoder_(state); }
  /// The network's own output in float32, at the state's size.
  Tensor decode(Features features, const State& state) const;
  /// What that output says of x_0 - x_T.
  Tensor estimate(const Tensor& output, const State& state) const;
  Tensor operator()(const State& state) const { return estimate(decode(encode(state), state), state); }

  /// The offset at t - 1, drawn from the posterior under an estimate. `noise` is standard normal.
  Tensor step_back(const State& state, const Tensor& estimate, const Tensor& noise) const;

  /// The mean absolute error of an estimate; for a network that predicts noise, that of the next state's mean.
  Tensor loss(const Tensor& estimate, const Tensor& truth, const Tensor& t) const;
  /// The last timestep at which the network has something to say.
  int64_t last_timestep() const;

 private:
  struct Level {
    ResBlock first, second;
    std::optional<Attention> attention;
    nn::Conv2d up;
  };

  NetworkConfig config_;
  Process process_;
  Tensor table_;  // for each t: the estimate's two factors, and the posterior's three
  Encoder encoder_;
  std::vector<Level> ups_;
  std::optional<ResBlock> final_res_block_;
  nn::Conv2d final_conv_;
};

/// New weights for a network of this kind.
nn::Source new_weights(const NetworkConfig& config, Random random);

/// Row t of a table for each sample, as [B, 1, 1, 1] columns.
std::vector<Tensor> look_up(const Tensor& table, const Tensor& t);

}  // namespace mcr::bridge
