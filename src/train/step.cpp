#include "train/step.h"

#include <ranges>

namespace mcr::train {
namespace {

constexpr size_t kGraphsKept = 64;  // two for each of the data's shapes

}  // namespace

// With several ranks, the gradients travel while the backward pass runs, which gains more than a graph would.
Stepper::Stepper(Learn learn, Optimizer& optimizer, ranks::Group& group, bool use_graphs)
    : learn_(std::move(learn)),
      optimizer_(optimizer),
      group_(group),
      graphs_(use_graphs && group.is_local() ? kGraphsKept : 0) {}

StepResult Stepper::operator()(const std::function<Batch()>& next_batch, const StepSettings& settings) {
  const double share = 1 / static_cast<double>(settings.batches * group_.size());
  Tensors sums;
  for (int64_t i = 0; i < settings.batches; ++i) {
    const Backward backward = [&](const Tensor& loss, Pass pass) {
      optimizer_.backward(loss * share, i + 1 == settings.batches ? pass : Pass::More);
    };
    const auto work = [&](const Tensors& inputs) {
      optimizer_.begin_batch(i == 0);
      Tensors terms = learn_(inputs, backward);
      for (Tensor& term : std::views::values(terms)) term = term.detach().to(at::kDouble) * share;
      return terms;
    };
    for (const auto& [name, term] : graphs_(work, next_batch()(), i == 0 ? 0 : 1))
      sums[name] = i == 0 ? term : sums[name] + term;
  }
  sums["grad_norm"] = optimizer_.squared_norm();
  sums["stop"] = at::full_like(sums["loss"], settings.wants_to_stop() ? 1 : 0);

  const Tensor totals = group_.sum_on_device(at::stack(sums | std::views::values | std::ranges::to<std::vector>()));
  const auto fetched = gpu::fetch(totals);
  for (const auto [i, sum] : sums | std::views::values | std::views::enumerate) sum = totals[i];
  optimizer_.update(settings.learning_rate, at::where(sums["loss"].isfinite(), sums["grad_norm"].sqrt(), NAN));

  // The update runs on while the next step is being queued.
  const Tensor values = fetched();
  Metrics metrics;
  for (const auto [i, name] : sums | std::views::keys | std::views::enumerate)
    metrics[name] = values.const_data_ptr<double>()[i];
  const bool stop = metrics.extract("stop").mapped() > 0;
  metrics["grad_norm"] = std::sqrt(metrics["grad_norm"]);
  return {metrics, !std::isfinite(metrics["grad_norm"]) || !std::isfinite(metrics["loss"]), stop};
}

}  // namespace mcr::train
