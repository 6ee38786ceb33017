#include "mcr/training.h"

#include "ops/self_check.h"
#include "train/gsg_recipe.h"
#include "train/loop.h"
#include "train/mcr_objective.h"

namespace mcr {
namespace {

TrainingResult train_alone(const TrainingOptions& options, train::ReadRecipe read) {
  const train::Plan plan(Config(options.config, options.settings), read);
  train::fetch(plan, options.on_download);
  // What the caller throws also stops the run, but only once it is saved.
  std::exception_ptr thrown;
  train::Observer observer{.wants_to_stop = [&] { return thrown || options.stop.stop_requested(); }};
  observer.on_step = [&](const TrainingProgress& progress) {
    if (options.on_step && !thrown) thrown = failure_of([&] { options.on_step(progress); });
  };
  const at::AutoGradMode with_gradients(true);
  ranks::Group alone;
  const bool finished = train::run(plan, ops::start(plan.settings.device, plan.settings.precision), alone, observer);
  if (thrown) std::rethrow_exception(thrown);
  return {plan.settings.output / "model", finished};
}

}  // namespace

TrainingResult train_controlnet(const TrainingOptions& options) { return train_alone(options, train::mcr_recipe); }
TrainingResult train_bridge(const TrainingOptions& options) { return train_alone(options, train::gsg_recipe); }

}  // namespace mcr
