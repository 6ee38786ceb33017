#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "remove/engine.h"

namespace mcr::removal {

/// One model on several devices. Each copy is loaded, run and freed by a thread of its own, since the libraries keep
/// their plans and streams for each thread.
class EnginePool {
 public:
  using Load = std::function<Engine()>;

  /// Loads only the first copy, and throws what that throws.
  explicit EnginePool(std::vector<Load> loads);

  /// Paints on whichever copy is free. Any number of threads may call it at once.
  const Engine& engine() const { return engine_; }
  /// Begins to load copies until there are this many, or all. One that fails is left out, with a warning.
  /// Gives how many have been begun.
  size_t widen(size_t count);

 private:
  using Request = std::packaged_task<std::vector<cv::Mat>(const Engine&)>;

  void serve(const Engine& engine, const std::stop_token& stop);

  std::vector<Load> loads_;
  Engine engine_;
  std::mutex mutex_;
  std::condition_variable_any requested_;
  std::deque<Request> requests_;
  std::vector<std::jthread> threads_;  // last, so that they end first
};

}  // namespace mcr::removal
