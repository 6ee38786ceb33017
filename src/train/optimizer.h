#pragma once

#include "core/config.h"
#include "io/safetensors.h"
#include "nn/weights.h"

namespace mcr::train {

struct AdamWSettings {
  AdamWSettings() = default;
  explicit AdamWSettings(Config& config);

  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
  double max_grad_norm = 1;  ///< 0 for no clipping
};

/// AdamW with gradient clipping. The masters, the gradient sums and the moments are flat float32 buffers, and the
/// layers' tensors become views of one more flat buffer, so an update is a few passes however many tensors there are.
class Optimizer {
 public:
  Optimizer(const nn::Parameters& parameters, const AdamWSettings& settings);

  /// Sends the loss backward and adds its gradients to the sum.
  void backward(const Tensor& loss);
  /// The norm of the sum, on the device.
  Tensor gradient_norm() const;
  /// Applies the sum, whose norm is given, and empties it. A sum that is not finite changes nothing.
  void update(double learning_rate, double norm);

  /// Views in float32, by the names in the model's file. `weights` holds the idle tensors too.
  Tensors weights() const;
  Tensors gradients() const { return named(gradient_, ""); }

  /// Everything that `restore` needs.
  Tensors state() const;
  void restore(const io::SafetensorsFile& file);

 private:
  std::vector<Tensor> views(const Tensor& flat) const;
  Tensors named(const Tensor& flat, const std::string& prefix) const;
  void publish();

  const nn::Parameters& parameters_;
  AdamWSettings settings_;
  Tensor master_, gradient_, exp_avg_, exp_avg_sq_;
  Tensor working_;  // what the layers read; in float32 it is the master itself
  Tensor updates_;
  std::vector<Tensor> gradient_views_;
  bool sum_is_empty_ = true;
};

}  // namespace mcr::train
