#pragma once

#include "train/optimizer.h"
#include "train/run_log.h"

namespace mcr::train {

/// What all ranks know after a step.
struct StepResult {
  Metrics metrics;       ///< "loss", its terms and "grad_norm", over the global batch
  bool skipped = false;  ///< the loss or the gradient was not finite, so nothing changed
  bool stop = false;     ///< some rank wants the run to stop
};

struct StepSettings {
  int64_t batches = 1;  ///< on each rank
  double learning_rate = 0;
  std::function<bool()> wants_to_stop = [] { return false; };
};

/// One update from the mean gradient of all ranks' batches.
StepResult run_step(const std::function<Batch()>& next_batch, const StepSettings& settings, Optimizer& optimizer,
                    ranks::Group& group);

}  // namespace mcr::train
