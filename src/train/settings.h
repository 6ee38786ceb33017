#pragma once

#include "train/optimizer.h"

namespace mcr::train {

/// `output` and the `train` section, which every objective shares.
struct LoopSettings {
  explicit LoopSettings(Config& config);

  /// Samples in one update.
  int64_t global_batch() const { return batch_size * accumulation; }
  /// The rate for a step, counted from 0: a linear warm-up, and then the schedule, which would reach zero one step
  /// after the last.
  double learning_rate_at(int64_t step) const;

  io::fs::path output;
  int64_t steps;
  int64_t batch_size;
  int64_t accumulation;
  double learning_rate;
  int64_t warmup_steps;
  std::string schedule;
  AdamWSettings adamw;
  Random random;
  int64_t checkpoint_every;
  int64_t keep_checkpoints;
  int64_t workers;
  std::string device;
  std::string precision;
};

}  // namespace mcr::train
