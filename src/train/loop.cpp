#include "train/loop.h"

#include <deque>
#include <future>
#include <ranges>

#include "core/error.h"
#include "core/log.h"

namespace mcr::train {
namespace {

constexpr int kMaxSkippedInARow = 20;

/// Loads the run's batches in order, several ahead, each on a thread of its own.
class Loader {
 public:
  Loader(Objective& objective, const LoopSettings& settings, int64_t first_step)
      : objective_(objective), settings_(settings), next_(first_step * settings.accumulation) {}

  Batch operator()() {
    for (; std::ssize(ahead_) <= settings_.workers && next_ < settings_.steps * settings_.accumulation; ++next_) {
      const data::Slice slice{next_ / settings_.accumulation, next_ % settings_.accumulation * settings_.batch_size,
                              settings_.batch_size};
      ahead_.push_back(std::async(std::launch::async, [this, slice] { return objective_.load(slice); }));
    }
    std::future<Batch> oldest = std::move(ahead_.front());
    ahead_.pop_front();
    return oldest.get();
  }

 private:
  Objective& objective_;
  const LoopSettings& settings_;
  int64_t next_;
  std::deque<std::future<Batch>> ahead_;
};

}  // namespace

Metrics run_step(const std::function<Batch()>& next_batch, int64_t count, Optimizer& optimizer, double learning_rate) {
  const double share = 1 / static_cast<double>(count);
  Tensors means;
  for (int64_t i = 0; i < count; ++i) {
    for (const auto& [name, term] : next_batch()([&](const Tensor& loss) { optimizer.backward(loss * share); })) {
      means[name] = i == 0 ? term.detach() * share : means[name] + term.detach() * share;
    }
  }
  means["grad_norm"] = optimizer.gradient_norm();

  // The step's only wait for the device. The update then runs while the next step is being queued.
  const Tensor values = at::stack(means | std::views::values | std::ranges::to<std::vector>()).cpu();
  Metrics metrics;
  for (const auto [i, name] : means | std::views::keys | std::views::enumerate)
    metrics[name] = values[i].item<double>();
  optimizer.update(learning_rate, metrics["grad_norm"]);
  return metrics;
}

bool run_loop(Objective& objective, const LoopSettings& settings, RunFolder& folder, const Observer& observer) {
  Optimizer optimizer(objective.parameters(), settings.adamw);
  int64_t step = folder.resume(optimizer);
  Loader loader(objective, settings, step);
  int skipped = 0;
  for (bool go_on = true; go_on && step < settings.steps;) {
    const double learning_rate = settings.learning_rate_at(step++);
    const Metrics metrics = run_step(std::ref(loader), settings.accumulation, optimizer, learning_rate);
    nlohmann::ordered_json line = {{"step", step}, {"learning_rate", learning_rate}};
    line.update(metrics);
    folder.log(line);

    skipped = std::isfinite(metrics.at("grad_norm")) ? 0 : skipped + 1;
    if (skipped > 0) logger().warn("step {} is skipped: its gradient is not finite", step);
    if (skipped == std::min<int64_t>(kMaxSkippedInARow, settings.steps)) {
      fail("{} steps in a row were not finite; lower train.learning_rate, or check the base's weights", skipped);
    }
    go_on = observer({step, settings.steps, metrics.at("loss")});
    // While steps are being skipped, a new checkpoint would only push out a sound one.
    if (!go_on || step == settings.steps || (step % settings.checkpoint_every == 0 && skipped < 2))
      folder.save(step, optimizer);
  }
  objective.save(folder.model(), optimizer.weights());
  return step == settings.steps;
}

}  // namespace mcr::train
