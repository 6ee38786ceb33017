#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/tensor.h"

// What needs CUDA's headers. The build chooses gpu_cuda.cpp or gpu_none.cpp.
namespace mcr::gpu {

int count();
/// Why a device may be missing, for an error message.
std::string availability();
bool has_bf16(at::Device device);
int64_t free_memory(at::Device device);
int64_t peak_memory(at::Device device);

/// Waits for the device's work. Does nothing for the CPU.
void synchronize(at::Device device);

/// Runs two independent jobs, on two streams if the device is a GPU. Later work sees the results of both.
void side_by_side(at::Device device, const std::function<void()>& first, const std::function<void()>& second);

using Function = std::function<Tensor(const std::vector<Tensor>&)>;

/// A function that gives what `function` gives. On a GPU it replays one CUDA graph for each of the recent sets of
/// input shapes. `function` must not use autograd, wait for the device, or depend on anything else that changes.
Function replayed(Function function, size_t graphs_kept = 4);

}  // namespace mcr::gpu
