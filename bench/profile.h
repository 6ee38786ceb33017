#pragma once

#include <c10/core/Device.h>

#include <functional>

namespace mcr::bench {

/// Runs `work` once and prints where its time went, to standard error: by kernel on a GPU, and by operator on the CPU.
void profile(const std::function<void()>& work, c10::Device device);

}  // namespace mcr::bench
