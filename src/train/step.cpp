#include "train/step.h"

#include <ranges>

namespace mcr::train {

StepResult run_step(const std::function<Batch()>& next_batch, const StepSettings& settings, Optimizer& optimizer,
                    ranks::Group& group) {
  const double share = 1 / static_cast<double>(settings.batches * group.size());
  Tensors sums;
  for (int64_t i = 0; i < settings.batches; ++i) {
    const Backward backward = [&](const Tensor& loss, Pass pass) {
      optimizer.backward(loss * share, i + 1 == settings.batches ? pass : Pass::More);
    };
    for (const auto& [name, term] : next_batch()(backward)) {
      const Tensor value = term.detach().to(at::kDouble) * share;
      sums[name] = i == 0 ? value : sums[name] + value;
    }
  }
  sums["grad_norm"] = optimizer.squared_norm();
  sums["stop"] = at::full_like(sums["loss"], settings.wants_to_stop() ? 1 : 0);

  // The step's only wait for the device. The update then runs while the next step is being queued.
  const Tensor values = group.sum(at::stack(sums | std::views::values | std::ranges::to<std::vector>()));
  Metrics metrics;
  for (const auto [i, name] : sums | std::views::keys | std::views::enumerate) metrics[name] = values[i].item<double>();
  const bool stop = metrics.extract("stop").mapped() > 0;
  const double norm = metrics["grad_norm"] = std::sqrt(metrics["grad_norm"]);
  const bool finite = std::isfinite(norm) && std::isfinite(metrics["loss"]);
  if (finite) optimizer.update(settings.learning_rate, norm);
  return {metrics, !finite, stop};
}

}  // namespace mcr::train
