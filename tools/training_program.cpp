#include "training_program.h"

#include <unistd.h>

#include <csignal>
#include <indicators/progress_bar.hpp>
#include <thread>

#include "core/log.h"

namespace mcr::tools {
namespace {

namespace fs = io::fs;
using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t stop_requested = 0;

constexpr std::array kStopSignals{SIGINT, SIGTERM};

/// Leaves the signals to an idle thread; this one and all that it starts later block them. oneDNN's matrix product
/// points the stack at a buffer on the heap, so a handler that interrupted it would write over other memory.
void keep_signals_off_workers() {
  std::thread([] {
    while (true) pause();
  }).detach();
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : kStopSignals) sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
}

void stop_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_requested = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : kStopSignals) sigaction(signal, &action, nullptr);
}

fs::path find_config(const fs::path& name) {
  const fs::path shipped = fs::canonical("/proc/self/exe").parent_path().parent_path() / "share/mcr/configs" / name;
  if (fs::is_regular_file(name) || name.has_parent_path()) return name;
  const fs::path with_extension = shipped.string() + ".yaml";
  return fs::exists(shipped) ? shipped : fs::exists(with_extension) ? with_extension : name;
}

/// A bar on a terminal, and a line now and then in a log. The loss is the mean since it was last shown.
class ProgressDisplay {
 public:
  void show(const train::Progress& progress) {
    const Clock::time_point now = Clock::now();
    const bool is_first = steps_seen_++ == 0;
    if (is_first) start_ = now;  // the first step is not timed: it warms up
    losses_.push_back(progress.loss);
    if (!is_first && progress.step < progress.steps &&
        now - shown_ < std::chrono::milliseconds(on_terminal_ ? 250 : 30000))
      return;
    shown_ = now;

    std::string text = fmt::format("step {}/{}  loss {:.4f}", progress.step, progress.steps, cv::mean(losses_)[0]);
    losses_.clear();
    if (!is_first) {
      const double rate = static_cast<double>(steps_seen_ - 1) / std::chrono::duration<double>(now - start_).count();
      const auto left = static_cast<int64_t>(static_cast<double>(progress.steps - progress.step) / rate);
      text += fmt::format("  {:.3g} steps/s  {}:{:02}:{:02} left", rate, left / 3600, left / 60 % 60, left % 60);
    }
    if (!on_terminal_) return logger().info("{}", text);
    bar_.set_option(indicators::option::MaxProgress(progress.steps));
    bar_.set_option(indicators::option::PostfixText(text));
    bar_.set_progress(progress.step);
  }

 private:
  bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
  indicators::ProgressBar bar_{indicators::option::BarWidth(16)};
  Clock::time_point start_, shown_;
  int64_t steps_seen_ = 0;
  std::vector<double> losses_;
};

}  // namespace

void TrainingProgram::add_options(CLI::App& command) {
  command.add_option("--config", config_, "A YAML file, or the name of a shipped config")->required();
  command.add_option("--set", overrides_, "Override one key: key.path=value");
  const auto one_only = [](const std::string& count) {
    return std::string(count == "1" ? "" : "training runs in one process; only 1 is supported");
  };
  command.add_option("--nproc", "Processes to train with")->check(one_only);
}

bool TrainingProgram::run(const std::function<bool(Config&, const train::Observer&)>& train) const {
  keep_signals_off_workers();
  Config config(find_config(config_), overrides_);
  ProgressDisplay display;
  bool started = false;
  const bool finished = train(config, [&](const train::Progress& progress) {
    if (!std::exchange(started, true)) stop_on_signals();  // until now there was nothing to save
    display.show(progress);
    return stop_requested == 0;
  });
  if (!finished) logger().warn("stopped and saved; the same command continues the run");
  logger().info("the model is in {}", (config.path("output") / "model").string());
  return finished;
}

}  // namespace mcr::tools
