#include "progress.h"

#include <unistd.h>

#include "core/log.h"

namespace mcr::tools {
namespace {

std::string time_left(double seconds) {
  const auto left = static_cast<int64_t>(seconds);
  return fmt::format("{}:{:02}:{:02} left", left / 3600, left / 60 % 60, left % 60);
}

}  // namespace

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
    text += fmt::format("  {:.3g} steps/s  {}", rate,
                        time_left(static_cast<double>(progress.steps - progress.step) / rate));
  }
  show(progress.step, progress.steps, text);
}

void ProgressDisplay::show_count(std::string_view what, size_t done, size_t all) {
  if (is_due(done, all)) show(done, all, fmt::format("{} of {} {}", done, all, what));
}

void ProgressDisplay::show_photos(double share, size_t done, size_t all) {
  constexpr int64_t kTicks = 10000;
  const auto ticks = static_cast<int64_t>(share * kTicks);
  if (start_ == Clock::time_point()) start_ = Clock::now();
  if (!on_terminal_ || !is_due(ticks, kTicks)) return;
  const double seconds = std::chrono::duration<double>(shown_ - start_).count();
  show(ticks, kTicks,
       fmt::format("{}/{} photos  {}", done, all, share > 0 ? time_left(seconds * (1 - share) / share) : ""));
}

void ProgressDisplay::show_download(const std::string& file, int64_t done, int64_t all) {
  if (all < done) all = INT64_MAX;  // the server does not say
  const std::string total = all == INT64_MAX ? "" : fmt::format(" of {:.1f}", static_cast<double>(all) / 1e6);
  if (!is_due(done, all)) return;
  const std::string amount = fmt::format("{:.1f}{} MB", static_cast<double>(done) / 1e6, total);
  show(done, all, on_terminal_ ? amount : fmt::format("{}: {}", file, amount));
}

OnDownload download_display() {
  return [display = std::shared_ptr<ProgressDisplay>(), shown = std::string()](const std::string& file, int64_t done,
                                                                               int64_t all) mutable {
    if (std::exchange(shown, file) != file) {
      display = std::make_shared<ProgressDisplay>();
      if (display->has_bar()) logger().info("downloading {}", file);
    }
    display->show_download(file, done, all);
  };
}

}  // namespace mcr::tools
