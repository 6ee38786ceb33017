#include "train/loop.h"

#include <deque>
#include <mutex>

#include "core/error.h"
#include "core/log.h"
#include "data/survey.h"
#include "nn/recompute.h"
#include "train/run_folder.h"
#include "train/run_lock.h"
#include "train/step.h"
#include "train/validation.h"

namespace mcr::train {
namespace {

constexpr int kMaxSkippedInARow = 20;

/// Loads this rank's batches in order, several ahead, each on a thread of its own.
class Loader {
 public:
  Loader(std::function<Batch(const data::Slice&)> load, const RunSettings& settings, int rank, int64_t first_step)
      : load_(std::move(load)), settings_(settings), rank_(rank), next_(first_step * settings.accumulation) {}

  Batch operator()() {
    const int64_t passes = settings_.accumulation;
    for (; std::ssize(ahead_) <= settings_.workers && next_ < settings_.steps * passes; ++next_) {
      const int64_t place = (rank_ * passes + next_ % passes) * settings_.batch_size;
      ahead_.push_back(std::async(std::launch::async, load_, data::Slice{next_ / passes, place, settings_.batch_size}));
    }
    std::future<Batch> oldest = std::move(ahead_.front());
    ahead_.pop_front();
    return oldest.get();
  }

 private:
  std::function<Batch(const data::Slice&)> load_;
  const RunSettings& settings_;
  int rank_;
  int64_t next_;
  std::deque<std::future<Batch>> ahead_;
};

/// Ranks that differ in a setting would train on nonsense, or wait for each other. Paths may differ between nodes.
void check_agreement(const Plan& plan, const Compute& compute, const RunData& data, ranks::Group& group) {
  nlohmann::json own = {{"the precision", c10::toString(compute.dtype)},
                        {"the data", data.identity},
                        {"the number of validation photos", data.validated.size()}};
  for (const auto& [key, value] : plan.config.resolved().items()) {
    if (!plan.config.is_path(key) && key != "train.device") own[key] = value;
  }
  const auto leaders = nlohmann::json::parse(group.share(own.dump()));
  for (const auto& [key, value] : own.items()) {
    if (leaders.value(key, value) != value)
      refuse("{} is {} here, and {} on rank 0", key, value.dump(), leaders[key].dump());
  }
}

/// The training of one stage.
class Run {
 public:
  Run(const Plan& plan, const RunSettings& settings, const RunData& data, const data::Dataset& dataset,
      const Compute& compute, ranks::Group& group)
      : settings_(settings), group_(group), data_(data), dataset_(dataset) {
    // A node with several GPUs can spare the host memory, and would lose the most by waiting.
    folder_.emplace(plan, settings, data.identity, group,
                    settings_.save_in_background.value_or(compute.device.is_cuda() && group.size() > 1));
    objective_ = plan.recipe->load(settings_, compute, dataset, group);
    optimizer_.emplace(objective_->parameters(), settings_.optimizer, group);
    stepper_.emplace(*objective_, *optimizer_, group, settings_.graphs);
    step_ = folder_->resume(*optimizer_);
    if (group.leads()) log_.emplace(settings_.output, settings_.stage, step_, settings_.validation.is_on());
    logger().info("training {}on {} in {} rank(s), with {} photos in each update",
                  settings_.stage.empty() ? "" : settings_.stage + " ", compute.describe(), group.size(),
                  settings_.global_batch(group.size()));
  }

  bool operator()(const Observer& observer) {
    const nn::Recomputation recomputation(settings_.recompute.value_or(false));
    Loader loader([this](const data::Slice& slice) { return objective_->prepare(dataset_.load(slice)); }, settings_,
                  group_.rank(), step_);
    // The run may have ended between a checkpoint and its validation.
    if (group_.share(log_ && log_->last_validation() < step_ ? "due" : "") == "due") validate_if_due();
    observer.on_start();
    for (bool stop = false; !stop && step_ < settings_.steps;) {
      stop = take_step(loader, observer);
      folder_->check_saving(false);
      // While steps are being skipped, a new checkpoint would only push out a sound one.
      if (stop || step_ == settings_.steps || (step_ % settings_.checkpoint_every == 0 && skipped_ < 2)) {
        if (log_) log_->sync();
        folder_->save(step_, *optimizer_);
      }
      if (!stop) validate_if_due();
    }
    folder_->check_saving(true);
    optimizer_->with_average([&] {
      const Tensors weights = optimizer_->weights();
      if (group_.leads()) objective_->save(settings_.model(), weights);
    });
    group_.barrier();  // a launcher may end the others as soon as one has gone
    return step_ == settings_.steps;
  }

 private:
  /// Gives whether to stop.
  bool take_step(Loader& loader, const Observer& observer) {
    const StepSettings step{settings_.accumulation, settings_.learning_rate_at(step_++), observer.wants_to_stop};
    StepResult result;
    group_.on_device([&] { result = (*stepper_)(std::ref(loader), step); });
    if (log_) log_->add_step(step_, step.learning_rate, result.metrics, result.skipped);
    skipped_ = result.skipped ? skipped_ + 1 : 0;
    if (result.skipped) logger().warn("step {} is skipped: its loss or gradient is not finite", step_);
    // At the end, fewer are enough to show that the model is of no use.
    if (skipped_ >= (step_ < settings_.steps ? kMaxSkippedInARow : std::min<int64_t>(2, step_))) {
      fail(
          "{} steps in a row were not finite; lower train.learning_rate, or check the base's weights. If it happens "
          "again at once, the newest checkpoint has diverged too: move it out of {}",
          skipped_, settings_.checkpoints().string());
    }
    observer.on_step({step_, settings_.steps, result.metrics.at("loss")});
    return result.stop;
  }

  void validate_if_due() {
    if (!settings_.validation.is_on() || (step_ % settings_.validation.every != 0 && step_ != settings_.steps)) return;
    stepper_->rest();
    optimizer_->with_average([&] {
      const auto [scores, sheet, failures] = validate(*objective_, data_, group_);
      for (const std::string& failure : failures) {
        if (named_.insert(failure).second) logger().warn("skipping a validation photo: {}", failure);
      }
      if (log_) log_->add_validation(step_, scores, sheet);
      std::string text;
      for (const auto& [name, score] : scores) text += fmt::format("  {} {:.4g}", name, score);
      logger().info("validation at step {}:{}", step_, text);
    });
  }

  const RunSettings& settings_;
  ranks::Group& group_;
  const RunData& data_;
  const data::Dataset& dataset_;
  std::optional<RunFolder> folder_;
  std::unique_ptr<Objective> objective_;
  std::optional<Optimizer> optimizer_;
  std::optional<Stepper> stepper_;
  std::optional<RunLog> log_;
  std::set<std::string> named_;  // failures in validation
  int64_t step_ = 0;
  int skipped_ = 0;  // in a row
};

bool run_stages(const Plan& plan, const Compute& compute, ranks::Group& group, const Observer& observer) {
  const RunData data(plan, plan.recipe->multiple());
  check_agreement(plan, compute, data, group);
  const data::Dataset dataset(data.training, data.trained, plan.settings.global_batch(group.size()),
                              plan.settings.random.fork("data"));
  data::Survey survey(data.validation);  // now, and not after hours of training
  survey.add_some(data.validated);
  survey.judge();

  std::optional<RunLock> lock;
  if (group.leads()) lock.emplace(plan);
  for (const Stage& stage : plan.recipe->stages()) {
    RunSettings settings = plan.settings.during(stage);
    if (group.share(group.leads() && plan.recipe->prepare(settings, plan.config) ? "train" : "").empty()) continue;
    settings.foundation = group.share(group.leads() ? plan.recipe->foundation(settings) : "");
    if (!Run(plan, settings, data, dataset, compute, group)(observer)) return false;
  }
  return true;
}

}  // namespace

void fetch(const Plan& plan, const OnDownload& on_download) {
  std::once_flag listed;
  plan.recipe->fetch(plan.settings, [&](const std::string& file, int64_t done, int64_t total) {
    std::call_once(listed, [&] { data::open_catalog(plan.settings.data); });
    if (on_download) on_download(file, done, total);
  });
}

bool run(const Plan& plan, const Compute& compute, ranks::Group& group, const Observer& observer) {
  const at::DeviceGuard on_device(compute.device);
  try {
    return run_stages(plan, compute, group, observer);
  } catch (const std::exception& error) {
    if (is_out_of_memory(error)) fail("out of memory on {}; {}", compute.device.str(), kMemoryAdvice);
    throw;
  }
}

}  // namespace mcr::train
