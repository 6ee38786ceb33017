#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "ranks/placement.h"

// LibTorch's key-value store and transports, set up so that a job on one node listens on loopback only.
namespace mcr::ranks {

using Store = c10::intrusive_ptr<c10d::Store>;
using Backend = c10::intrusive_ptr<c10d::Backend>;

/// The transports' own timeout. They cannot tell a busy rank from a hung one, so that is left to the Watch.
constexpr std::chrono::hours kNever{24 * 14};

/// Serves the job's store for as long as the result lives. Port 0 stands for any free one.
c10::intrusive_ptr<c10d::TCPStore> serve_store(const Placement& placement);
/// Connects to the store, which may take `patience` to appear. Each call has keys of its own, which it shares with the
/// same call on the other ranks.
Store connect_store(const Placement& placement, std::chrono::seconds patience);

Backend connect_gloo(const Store& store, const Placement& placement);
/// The build chooses nccl_cuda.cpp or nccl_none.cpp.
Backend connect_nccl(const Store& store, const Placement& placement, at::Device device);

}  // namespace mcr::ranks
