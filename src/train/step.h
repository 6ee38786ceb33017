#pragma once

#include "core/gpu.h"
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
  int64_t batches = 1;  ///< on each rank; the same in every step
  double learning_rate = 0;
  std::function<bool()> wants_to_stop = [] { return false; };
};

/// Updates from the mean gradient of all ranks' batches.
class Stepper {
 public:
  Stepper(Learn learn, Optimizer& optimizer, ranks::Group& group, bool use_graphs = true);
  Stepper(Objective& objective, Optimizer& optimizer, ranks::Group& group, bool use_graphs = true)
      : Stepper(std::bind_front(&Objective::learn, &objective), optimizer, group, use_graphs) {}

  /// One update. All of it is queued on the device before the result is waited for.
  StepResult operator()(const std::function<Batch()>& next_batch, const StepSettings& settings);
  /// Frees the memory that is kept between steps.
  void rest() { graphs_.clear(); }

 private:
  Learn learn_;
  Optimizer& optimizer_;
  ranks::Group& group_;
  gpu::Graphs graphs_;
};

}  // namespace mcr::train
