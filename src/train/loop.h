#pragma once

#include "train/objective.h"
#include "train/run_folder.h"

namespace mcr::train {

/// "loss", its terms and "grad_norm".
using Metrics = std::map<std::string, double>;

/// One update from the mean gradient of `count` batches.
Metrics run_step(const std::function<Batch()>& next_batch, int64_t count, Optimizer& optimizer, double learning_rate);

struct Progress {
  int64_t step = 0;  ///< steps done
  int64_t steps = 0;
  double loss = 0;
};

/// Called after each step. Returning false saves the run and stops it.
using Observer = std::function<bool(const Progress&)>;

/// Trains from where the folder's run stands, and writes the model. Gives whether all steps are done.
bool run_loop(Objective& objective, const LoopSettings& settings, RunFolder& folder, const Observer& observer);

}  // namespace mcr::train
