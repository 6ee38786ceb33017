#pragma once

#include "core/config.h"
#include "io/safetensors.h"
#include "train/gradient_sum.h"

namespace mcr::train {

struct OptimizerSettings {
  OptimizerSettings() = default;
  explicit OptimizerSettings(Config& config);

  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
  double max_grad_norm = 1;  ///< 0 for no clipping
  double ema_decay = 0;      ///< 0 for no moving average
  double bucket_mb = 100;
};

/// AdamW with gradient clipping, and a moving average of the weights. Each rank keeps the float32 masters, moments and
/// average for its own part of a flat buffer, and updates that part. The layers' tensors become views of one more flat
/// buffer, which every rank has whole. All ranks must make the same calls.
class Optimizer {
 public:
  Optimizer(const nn::Parameters& parameters, const OptimizerSettings& settings, ranks::Group& group);

  void begin_batch(bool is_first) { gradients_.begin_batch(is_first); }
  /// `pass` is Last for the step's last backward pass.
  void backward(const Tensor& loss, Pass pass) { gradients_.backward(loss, pass); }
  /// This rank's share of the gradient's squared norm, on the device.
  Tensor squared_norm() const;
  /// Applies the gradient, given its norm over all ranks on the device. If that is not finite, nothing changes.
  void update(double learning_rate, const Tensor& norm);

  /// Runs `work` while the layers hold the moving average, if there is one.
  void with_average(const std::function<void()>& work);

  /// Views in float32, by the names in the model's file. They last until the next call of any kind.
  /// `weights` are the moving average if there is one, and hold the idle tensors too.
  Tensors weights();
  Tensors gradients();

  /// Everything that `restore` needs, whatever the number of ranks. Every rank must get each tensor, in order.
  io::LazyTensors state();
  /// Only the leader needs the file. If it has no moving average, that starts from its weights.
  void restore(const io::SafetensorsFile* file);

 private:
  /// The buffers of the state, by the prefixes of their names.
  std::vector<std::pair<std::string, Tensor>> kinds() const;
  /// This rank's part of each bucket.
  std::vector<Tensor> parts(const Tensor& whole) const;
  void gather(const Tensor& own, const Tensor& whole);
  Tensors gathered(const Tensor& own);

  const nn::Parameters& parameters_;
  OptimizerSettings settings_;
  ranks::Group& group_;
  FlatLayout layout_;
  GradientSum gradients_;
  Tensor master_, exp_avg_, exp_avg_sq_, average_;
  Tensor working_;  // what the layers read; where it can be, it is the master itself
  Tensor updates_;  // their count
};

}  // namespace mcr::train
