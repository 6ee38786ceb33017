#pragma once

#include "data/settings.h"
#include "train/optimizer.h"

namespace mcr::train {

/// The `validation` section.
struct ValidationSettings {
  explicit ValidationSettings(Config& config);

  bool is_on() const { return !source.images.empty() || hold_out > 0; }

  data::Source source;
  int64_t hold_out;  ///< photos taken out of the training data
  int64_t count;     ///< the most that are used from `source`
  int64_t every;
  int64_t steps;  ///< of the sampler
};

/// The keys that every objective shares.
struct RunSettings {
  explicit RunSettings(Config& config);
  /// Refuses settings that do not go together.
  void check(const Config& config) const;

  /// Samples in one update.
  int64_t global_batch(int ranks) const { return batch_size * accumulation * ranks; }
  /// The rate for a step, counted from 0: a linear warm-up, and then the schedule, which would reach zero one step
  /// after the last.
  double learning_rate_at(int64_t step) const;

  io::fs::path output;
  data::DataSettings data;
  int64_t steps;
  int64_t batch_size;
  int64_t accumulation;
  double learning_rate;
  int64_t warmup_steps;
  std::string schedule;
  OptimizerSettings optimizer;
  Random random;
  int64_t checkpoint_every;
  int64_t keep_checkpoints;
  std::optional<bool> save_in_background;
  std::optional<bool> recompute;
  int64_t workers;
  std::string device;
  std::string precision;
  std::chrono::seconds hang_timeout;
  ValidationSettings validation;
};

}  // namespace mcr::train
