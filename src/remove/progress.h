#pragma once

#include <memory>
#include <mutex>

#include "mcr/remover.h"

namespace mcr::removal {

/// Adds up the progress of the parts of some work. The sum never falls, and is told to one thread at a time.
class ProgressSum {
 public:
  /// `on_progress` may be empty.
  ProgressSum(OnProgress on_progress, size_t units) : state_(std::make_shared<State>(std::move(on_progress), units)) {}

  /// For a part with this many of the units.
  OnProgress part(size_t units = 1) const {
    return [state = state_, units, reached = std::make_shared<int64_t>(0)](double share) {
      const std::scoped_lock lock(state->mutex);
      const int64_t ticks = std::max(*reached, static_cast<int64_t>(share * kTicks));
      state->ticks += (ticks - std::exchange(*reached, ticks)) * static_cast<int64_t>(units);
      if (state->on_progress)
        state->on_progress(static_cast<double>(state->ticks) / static_cast<double>(state->units * kTicks));
    };
  }

 private:
  static constexpr int64_t kTicks = 1 << 20;  // in a unit; whole numbers end at exactly 1

  struct State {
    OnProgress on_progress;
    size_t units;
    int64_t ticks = 0;
    std::mutex mutex;
  };
  std::shared_ptr<State> state_;
};

}  // namespace mcr::removal
