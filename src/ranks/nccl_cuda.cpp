#define USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "ranks/backends.h"

namespace mcr::ranks {

Backend connect_nccl(const Store& store, const Placement& placement, at::Device device) {
  // At high priority, a bucket's reduction starts beside the backward pass and not behind it.
  const auto options = c10d::ProcessGroupNCCL::Options::create(/*is_high_priority_stream=*/true);
  options->timeout = kNever;
  Backend backend = c10::make_intrusive<c10d::ProcessGroupNCCL>(store, placement.rank, placement.size, options);
  backend->eagerConnectSingleDevice(device);  // NCCL takes its memory before the model does
  return backend;
}

}  // namespace mcr::ranks
