#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/tensor.h"

// What needs CUDA's headers. The build chooses gpu_cuda.cpp or gpu_none.cpp.
namespace mcr::gpu {

int count();
/// Why a device may be missing, for an error message.
std::string availability();
/// Such as 90 for sm_90.
int capability(at::Device device);
int64_t free_memory(at::Device device);
int64_t peak_memory(at::Device device);

/// Waits for the device's work. Does nothing for the CPU.
void synchronize(at::Device device);

/// Begins to copy `x` to the host. The function gives the copy, and waits for no work that was queued after it.
std::function<Tensor()> fetch(const Tensor& x);

/// Runs two independent jobs, on two streams if the device is a GPU. Later work sees the results of both.
void side_by_side(at::Device device, const std::function<void()>& first, const std::function<void()>& second);

/// Replays work on a GPU as CUDA graphs, one for each variant and set of input shapes. On the CPU it just runs it.
/// Work runs plainly the first time, so that cuDNN and cuBLAS can make their plans, and is captured the second time.
/// If a capture fails or leaves too little memory, it warns, and from then on all work runs plainly.
class Graphs {
 public:
  using Work = std::function<Tensors(const Tensors& inputs)>;

  /// They share their memory. No more than `kept` live at a time, and 0 turns them off.
  explicit Graphs(size_t kept = 16);
  ~Graphs();
  Graphs(const Graphs&) = delete;
  Graphs& operator=(const Graphs&) = delete;

  /// What `work` gives. It must not wait for the device, and apart from tensors that stay in place, it may depend only
  /// on `inputs` and `variant`. Inputs may be undefined.
  Tensors operator()(const Work& work, const Tensors& inputs, int variant = 0);
  /// Frees their memory for other work.
  void clear();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mcr::gpu
