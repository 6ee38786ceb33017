#include "train/settings.h"

#include <numbers>

namespace mcr::train {

ValidationSettings::ValidationSettings(Config& config)
    : source(config, "validation", false),
      hold_out(config.integer("validation.hold_out", 0, {0, 100'000})),
      count(config.integer("validation.count", 16, {1, 100'000})),
      every(config.integer("validation.every", 1000, {1})),
      steps(config.integer("validation.steps", 20, {1, 1000})) {}

RunSettings::RunSettings(Config& config)
    : output(config.required_path("output")),
      data(config),
      steps(config.integer("train.steps", 20000, {1})),
      batch_size(config.integer("train.batch_size", 2, {1, 4096})),
      accumulation(config.integer("train.accumulation", 1, {1, 4096})),
      learning_rate(config.number("train.learning_rate", 5e-5, {0, 1})),
      warmup_steps(config.integer("train.warmup_steps", 0)),
      schedule(config.choice("train.schedule", {"constant", "cosine", "linear"})),
      optimizer(config),
      random(config.integer("train.seed", 0)),
      checkpoint_every(config.integer("train.checkpoint_every", 500, {1})),
      keep_checkpoints(config.integer("train.keep_checkpoints", 2, {1})),
      save_in_background(config.flag_or_auto("train.save_in_background")),
      recompute(config.flag_or_auto("train.recompute")),
      workers(config.integer("train.workers", 4, {1, 256})),
      device(config.text("train.device", "auto")),
      precision(config.choice("train.precision", {"auto", "fp32", "bf16"})),
      hang_timeout(config.integer("train.hang_timeout", 600, {1, 600'000})),
      validation(config) {
  data.source.others = {validation.source.images, validation.source.masks, validation.source.targets};
}

void RunSettings::check(const Config& config) const {
  data.check(config, 1);
  validation.source.check(config);
  if (validation.hold_out > 0 && !validation.source.images.empty())
    config.reject("validation.hold_out", "and validation.images are two ways to give the photos; choose one");
}

double RunSettings::learning_rate_at(int64_t step) const {
  const auto ratio = [](int64_t part, int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); };
  if (step < warmup_steps) return learning_rate * ratio(step + 1, warmup_steps);
  const double progress = ratio(step - warmup_steps, steps - warmup_steps);
  if (schedule == "cosine") return learning_rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
  return schedule == "linear" ? learning_rate * (1 - progress) : learning_rate;
}

}  // namespace mcr::train
