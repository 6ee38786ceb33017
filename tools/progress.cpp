#include "progress.h"

#include <unistd.h>

#include "core/log.h"

namespace mcr::tools {

ProgressDisplay::ProgressDisplay() : on_terminal_(isatty(STDOUT_FILENO) != 0) {}

bool ProgressDisplay::is_due(int64_t done, int64_t all) {
  const Clock::time_point now = Clock::now();
  const bool is_first = shown_ == Clock::time_point();
  if (!is_first && done < all && now - shown_ < std::chrono::milliseconds(on_terminal_ ? 250 : 30000)) return false;
  shown_ = now;
  return true;
}

void ProgressDisplay::show(int64_t done, int64_t all, const std::string& text) {
  if (!on_terminal_) return logger().info("{}", text);
  bar_.set_option(indicators::option::MaxProgress(all));
  bar_.set_option(indicators::option::PostfixText(text));
  bar_.set_progress(done);
}

void ProgressDisplay::show_step(const train::Progress& progress) {
  const bool is_first = steps_seen_++ == 0;
  if (is_first) start_ = Clock::now();  // the first step is not timed: it warms up
  losses_.push_back(progress.loss);
  if (!is_due(progress.step, progress.steps)) return;

  std::string text = fmt::format("step {}/{}  loss {:.4f}", progress.step, progress.steps, cv::mean(losses_)[0]);
  losses_.clear();
  if (!is_first) {
    const double rate = static_cast<double>(steps_seen_ - 1) / std::chrono::duration<double>(shown_ - start_).count();
    const auto left = static_cast<int64_t>(static_cast<double>(progress.steps - progress.step) / rate);
    text += fmt::format("  {:.3g} steps/s  {}:{:02}:{:02} left", rate, left / 3600, left / 60 % 60, left % 60);
  }
  show(progress.step, progress.steps, text);
}

void ProgressDisplay::show_reading(size_t done, size_t all) {
  if (is_due(done, all)) show(done, all, fmt::format("read {} of {} samples", done, all));
}

}  // namespace mcr::tools
