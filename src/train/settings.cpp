#include "train/settings.h"

#include <numbers>

namespace mcr::train {

ValidationSettings::ValidationSettings(Config& config)
    : source(config, "validation", false),
      hold_out(config.integer("validation.hold_out", 0, {0, 100'000})),
      count(config.integer("validation.count", 16, {1, 100'000})),
      every(config.integer("validation.every", 1000, {1})),
      steps(config.integer("validation.steps", 20, {1, 1000})) {}

Stage::Stage(Config& config, std::string section)
    : name(std::move(section)),
      steps(config.integer(name + ".steps", 0)),
      step_share(config.number(name + ".step_share", 1, {1e-6, 1e6})),
      learning_rate(config.number(name + ".learning_rate", 0, {0, 1})) {}

RunSettings::RunSettings(Config& config)
    : output(config.required_path("output")),
      data(config),
      steps(config.integer("train.steps", 20000, {1})),
      batch_size(config.integer("train.batch_size", 2, {1, 4096})),
      accumulation(config.integer("train.accumulation", 1, {1, 4096})),
      learning_rate(config.number("train.learning_rate", 5e-5, {0, 1})),
      warmup_steps(config.integer("train.warmup_steps", 0)),
      schedule(config.choice("train.schedule", {"constant", "cosine", "linear", "halving"})),
      optimizer(config),
      random(config.integer("train.seed", 0)),
      checkpoint_every(config.integer("train.checkpoint_every", 500, {1})),
      keep_checkpoints(config.integer("train.keep_checkpoints", 2, {1})),
      save_in_background(config.flag_or_auto("train.save_in_background")),
      recompute(config.flag_or_auto("train.recompute")),
      graphs(config.flag("train.cuda_graphs", true)),
      workers(config.integer("train.workers", 4, {1, 256})),
      device(config.text("train.device", "auto")),
      precision(config.choice("train.precision", precision_names())),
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

RunSettings RunSettings::during(const Stage& one) const {
  RunSettings result = *this;
  result.stage = one.name;
  result.steps =
      one.steps > 0 ? one.steps : std::max<int64_t>(1, std::llround(one.step_share * static_cast<double>(steps)));
  if (one.learning_rate > 0) result.learning_rate = one.learning_rate;
  return result;
}

double RunSettings::learning_rate_at(int64_t step) const {
  const auto ratio = [](int64_t part, int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); };
  if (step < warmup_steps) return learning_rate * ratio(step + 1, warmup_steps);
  const double progress = ratio(step - warmup_steps, steps - warmup_steps);
  if (schedule == "cosine") return learning_rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
  if (schedule == "halving") {  // GOUB's: at 300, 500, 600 and 750 thousand of 900 thousand steps
    const auto has_passed = [&](double mark) { return 900 * progress >= mark; };
    return std::ldexp(learning_rate, -std::ranges::count_if(std::array{300, 500, 600, 750}, has_passed));
  }
  return schedule == "linear" ? learning_rate * (1 - progress) : learning_rate;
}

}  // namespace mcr::train
