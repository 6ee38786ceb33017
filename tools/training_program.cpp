#include "training_program.h"

#include <c10/util/Logging.h>
#include <spdlog/sinks/dist_sink.h>

#include "core/error.h"
#include "core/gpu.h"
#include "core/log.h"
#include "launcher.h"
#include "ops/self_check.h"
#include "progress.h"
#include "ranks/watch.h"
#include "stop_signals.h"
#include "train/data_check.h"

namespace mcr::tools {
namespace {

namespace fs = io::fs;

fs::path find_config(const fs::path& name) {
  const fs::path shipped = fs::canonical("/proc/self/exe").parent_path().parent_path() / "share/mcr/configs" / name;
  if (fs::is_regular_file(name) || name.has_parent_path()) return name;
  const fs::path with_extension = shipped.string() + ".yaml";
  return fs::exists(shipped) ? shipped : fs::exists(with_extension) ? with_extension : name;
}

bool uses_gpus(const train::Plan& plan) { return plan.settings.device != "cpu" && gpu::count() > 0; }
bool names_one_gpu(const train::Plan& plan) { return plan.settings.device.starts_with("cuda:"); }

/// How many ranks to start on this node.
int ranks_to_start(const train::Plan& plan, std::optional<int> nproc) {
  const int count = nproc.value_or(uses_gpus(plan) && !names_one_gpu(plan) ? gpu::count() : 1);
  if (uses_gpus(plan) && count > gpu::count())
    refuse("--nproc {} needs a GPU for each rank, and {}; set train.device to cpu to do without", count,
           gpu::availability());
  return count;
}

Compute start_compute(const train::Plan& plan, const ranks::Placement& placement) {
  std::string device = plan.settings.device;
  if (names_one_gpu(plan) && placement.local_rank > 0)
    plan.config.reject("train.device", "names one GPU for several ranks; use cuda, and CUDA_VISIBLE_DEVICES to choose");
  // A launcher may show each rank only its own GPU.
  if (uses_gpus(plan) && gpu::count() > 1 && (device == "auto" || device == "cuda"))
    device = fmt::format("cuda:{}", placement.local_rank);
  return ops::start(device, plan.settings.precision);
}

/// Passes a warning on unless some rank already has.
class OnceForAllRanks : public spdlog::sinks::dist_sink_st {
 public:
  OnceForAllRanks(std::vector<spdlog::sink_ptr> sinks, const std::shared_ptr<const ranks::Watch>& watch)
      : dist_sink(std::move(sinks)), watch_(watch) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const auto watch = message.level == spdlog::level::warn ? watch_.lock() : nullptr;
    if (!watch || watch->is_first({message.payload.begin(), message.payload.end()})) dist_sink::sink_it_(message);
  }

  std::weak_ptr<const ranks::Watch> watch_;
};

int train_in(ranks::Group& group, const train::Plan& plan, const Compute& compute) {
  std::optional<ProgressDisplay> display;
  train::Observer observer{.wants_to_stop = stop_requested};
  observer.on_start = [&] {
    stop_on_signals(group.size() == 1);
    display.emplace();
  };
  if (group.leads()) observer.on_step = [&](const train::Progress& progress) { display->show_step(progress); };
  const bool finished = train::run(plan, compute, group, observer);
  if (!finished && group.leads()) logger().warn("stopped and saved; the same command continues the run");
  logger().info("the model is in {}", (plan.settings.output / "model").string());
  return finished ? 0 : 1;
}

int train_as_rank(const train::Plan& plan, const ranks::Placement& placement) {
  if (placement.on_one_node()) setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("TORCH_NCCL_ASYNC_ERROR_HANDLING", "0", 1);  // or it would abort before the watch has named the rank
  if (placement.rank > 0) logger().set_level(spdlog::level::warn);
  const auto watch = std::make_shared<ranks::Watch>(placement, plan.settings.hang_timeout, std::_Exit);
  logger().sinks() = {std::make_shared<OnceForAllRanks>(logger().sinks(), watch)};
  std::optional<ranks::Group> group;  // outside the block, since shutting it down after a failure would wait
  try {
    const Compute compute = start_compute(plan, placement);
    const at::DeviceGuard on_device(compute.device);
    const int status = train_in(group.emplace(placement, compute.device, watch.get()), plan, compute);
    group.reset();
    return status;
  } catch (const std::exception& error) {
    watch->fail(describe(error), exit_status(error));
  }
}

int check(const train::Plan& plan) {
  ProgressDisplay display;
  const auto report =
      train::check_data(plan, [&](size_t done, size_t all) { display.show_count("samples read", done, all); });
  fmt::print("{}", report.text);
  return report.usable ? 0 : 1;
}

}  // namespace

void TrainingProgram::add_options(CLI::App& command) {
  command.add_option("--config", config_, "A YAML file, or the name of a shipped config")->required();
  command.add_option("--set", overrides_, "Override one key: key.path=value");
  command.add_option("--nproc", nproc_, "Ranks on this node; by default one for each GPU")->check(within(1, 1024));
  command.add_flag("--check", check_, "Train nothing: report on the data, and draw samples with their masks");
}

int TrainingProgram::run(train::ReadRecipe read) const {
  keep_signals_off_workers();
  // c10d warns, with a stack trace, of each connection that closes.
  if (std::getenv("TORCH_CPP_LOG_LEVEL") == nullptr) FLAGS_caffe2_log_level = c10::GLOG_ERROR;
  const train::Plan plan(Config(find_config(config_), overrides_), read);
  const ranks::Placement placement = ranks::Placement::from_environment().value_or(ranks::Placement{.has_node = true});
  if (check_) return placement.rank == 0 ? check(plan) : 0;
  train::fetch(plan, download_display());
  if (placement.has_node) {
    if (const int count = ranks_to_start(plan, nproc_); count > 1) return launch(placement, count, argv_);
  } else if (nproc_ && *nproc_ != placement.local_size) {
    refuse("--nproc is {}, but a launcher has started {} rank(s) on this node", *nproc_, placement.local_size);
  }
  if (placement.size > 1) return train_as_rank(plan, placement);
  ranks::Group alone;
  return train_in(alone, plan, start_compute(plan, placement));
}

}  // namespace mcr::tools
