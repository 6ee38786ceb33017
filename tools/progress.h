#pragma once

#include <chrono>
#include <indicators/progress_bar.hpp>

#include "train/loop.h"

namespace mcr::tools {

/// A bar on a terminal, and a line now and then in a log.
class ProgressDisplay {
 public:
  ProgressDisplay();

  /// The loss shown is the mean since it was last shown.
  void show_step(const train::Progress& progress);
  void show_count(std::string_view what, size_t done, size_t all);
  /// Only as a bar.
  void show_photos(double share, size_t done, size_t all);
  void show_download(const std::string& file, int64_t done, int64_t all);

  bool has_bar() const { return on_terminal_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_due(int64_t done, int64_t all);
  void show(int64_t done, int64_t all, const std::string& text);

  bool on_terminal_;
  indicators::ProgressBar bar_{indicators::option::BarWidth(16)};
  Clock::time_point start_, shown_;
  int64_t steps_seen_ = 0;
  std::vector<double> losses_;
};

/// Shows each file in turn.
OnDownload download_display();

}  // namespace mcr::tools
