#pragma once

#include <functional>

#include "core/device.h"

namespace mcr::bench {

/// The bridge's work on random weights. Each function does it once.
struct BridgeWork {
  std::function<void()> train;
  std::function<void()> sample;
};

struct BridgeOptions {
  std::string shape;  ///< "tiny" is about the network of gsg_cpu.yaml, "slim" half of GOUB's width, and "full" GOUB's
  int size = 0;
  int batch = 0;
  int steps = 0;
  bool guided = false;
};

BridgeWork bridge_work(const BridgeOptions& options, const Compute& compute);

}  // namespace mcr::bench
