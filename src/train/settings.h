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

/// One of several objectives that a run trains in turn. The config has a section of its name.
struct Stage {
  /// The only stage of a run has no name.
  Stage() = default;
  Stage(Config& config, std::string name);

  std::string name;
  int64_t steps = 0;  ///< 0 for `step_share` of the run's
  double step_share = 1;
  double learning_rate = 0;  ///< 0 for the run's
};

/// The keys that every objective shares.
struct RunSettings {
  explicit RunSettings(Config& config);
  /// Refuses settings that do not go together.
  void check(const Config& config) const;

  RunSettings during(const Stage& stage) const;
  /// The stage's folders.
  io::fs::path model() const { return stage.empty() ? output / "model" : output / "model" / stage; }
  io::fs::path checkpoints() const {
    return output / "checkpoints" / (foundation.empty() ? stage : stage + "-" + foundation);
  }

  /// Samples in one update.
  int64_t global_batch(int ranks) const { return batch_size * accumulation * ranks; }
  /// The rate for a step, counted from 0: a linear warm-up, and then the schedule, which would reach zero one step
  /// after the last.
  double learning_rate_at(int64_t step) const;

  std::string stage;
  std::string foundation;  ///< see Recipe::foundation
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
  bool graphs;
  int64_t workers;
  std::string device;
  std::string precision;
  std::chrono::seconds hang_timeout;
  ValidationSettings validation;
};

}  // namespace mcr::train
