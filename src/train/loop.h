#pragma once

#include "mcr/training.h"
#include "train/recipe.h"

namespace mcr::train {

using Progress = TrainingProgress;

/// How a program follows a run.
struct Observer {
  /// Called when a stage's steps begin. Until then there is nothing to save.
  std::function<void()> on_start = [] {};
  std::function<void(const Progress&)> on_step = [](const Progress&) {};
  /// Asked in each step. True on any rank saves the run after that step and stops it.
  std::function<bool()> wants_to_stop = [] { return false; };
};

/// Downloads what the run needs. Data that cannot be listed is refused when a download begins, and not gigabytes later.
void fetch(const Plan& plan, const OnDownload& on_download);

/// Trains from where the output folder's run stands, and writes the model. Every rank calls it.
/// Gives whether all steps are done.
bool run(const Plan& plan, const Compute& compute, ranks::Group& group, const Observer& observer);

/// What to change in the config when memory runs out.
constexpr std::string_view kMemoryAdvice =
    "set train.recompute to true, lower train.batch_size and raise train.accumulation to match, or lower data.width";

}  // namespace mcr::train
