#pragma once

#include <chrono>
#include <functional>

#include "core/gpu.h"

namespace mcr::bench {

/// How long `work` takes until the device has finished it.
inline double seconds_for(const std::function<void()>& work, at::Device device) {
  gpu::synchronize(device);
  const auto start = std::chrono::steady_clock::now();
  work();
  gpu::synchronize(device);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(const std::vector<double>& values) { return at::tensor(values).quantile(0.5).item<double>(); }

}  // namespace mcr::bench
