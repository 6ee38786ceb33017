#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/Event.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <list>

#include "core/error.h"
#include "core/gpu.h"
#include "core/log.h"

namespace mcr::gpu {
namespace {

using c10::cuda::CUDAStream;

enum class Lane : uint8_t { Side, Capture };

/// Always the same stream for a lane, since the allocator and cuBLAS keep memory for each stream that they meet.
CUDAStream stream_of(Lane lane, at::DeviceIndex device) {
  thread_local std::map<std::pair<Lane, at::DeviceIndex>, CUDAStream> streams;
  return streams.try_emplace({lane, device}, c10::cuda::getStreamFromPool(false, device)).first->second;
}

void wait_for(CUDAStream earlier, CUDAStream later) {
  c10::Event event(at::kCUDA);
  event.record(earlier);
  event.block(later);
}

/// A function at one set of input shapes. If it cannot be captured, it runs plainly.
class Replay {
 public:
  Replay(const Function& function, const std::vector<Tensor>& inputs) : function_(function) {
    for (const Tensor& input : inputs) inputs_.push_back(input.clone());
  }

  bool fits(const std::vector<Tensor>& inputs) const {
    return std::ranges::equal(inputs, inputs_, [](const Tensor& a, const Tensor& b) { return a.sizes() == b.sizes(); });
  }

  Tensor operator()(const std::vector<Tensor>& inputs) {
    if (!std::exchange(started_, true)) return warm_up_and_capture();
    if (!output_.defined()) return function_(inputs);
    at::_foreach_copy_(inputs_, inputs);
    graph_->replay();
    return output_.clone();
  }

 private:
  /// The plain run lets cuDNN and cuBLAS make their plans, which they cannot do in a capture. It gives the result.
  Tensor warm_up_and_capture() {
    const CUDAStream main = c10::cuda::getCurrentCUDAStream(inputs_[0].device().index());
    const CUDAStream stream = stream_of(Lane::Capture, main.device_index());
    wait_for(main, stream);
    const c10::cuda::CUDAStreamGuard guard(stream);
    Tensor result = function_(inputs_);
    wait_for(stream, main);
    try {
      capture();
    } catch (const std::exception& error) {
      logger().warn("running without a CUDA graph, which is slower: {}", describe(error));
    }
    return result;
  }

  void capture() {
    // A graph has memory of its own, and the allocator gives back nothing while it captures.
    c10::cuda::getCurrentCUDAStream().synchronize();
    c10::cuda::CUDACachingAllocator::emptyCache();
    graph_ = std::make_unique<at::cuda::CUDAGraph>();
    graph_->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
    Tensor output;
    try {
      output = function_(inputs_);
    } catch (...) {
      graph_->capture_end();  // the stream is unusable until its capture ends
      throw;
    }
    graph_->capture_end();
    output_ = output;
  }

  const Function& function_;
  std::vector<Tensor> inputs_;
  std::unique_ptr<at::cuda::CUDAGraph> graph_;
  Tensor output_;
  bool started_ = false;
};

}  // namespace

int count() { return static_cast<int>(at::getNumGPUs()); }

std::string availability() { return fmt::format("CUDA sees {} GPU(s)", count()); }

bool has_bf16(at::Device device) {
  int major = 0;
  C10_CUDA_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device.index()));
  return major >= 8;
}

int64_t free_memory(at::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  const auto stats = c10::cuda::CUDACachingAllocator::getDeviceStats(device.index());
  return static_cast<int64_t>(free) + stats.reserved_bytes[0].current - stats.allocated_bytes[0].current;
}

int64_t peak_memory(at::Device device) {
  return c10::cuda::CUDACachingAllocator::getDeviceStats(device.index()).allocated_bytes[0].peak;
}

void synchronize(at::Device device) {
  if (device.is_cuda()) c10::cuda::getCurrentCUDAStream(device.index()).synchronize();
}

void side_by_side(at::Device device, const std::function<void()>& first, const std::function<void()>& second) {
  if (!device.is_cuda()) {
    first();
    second();
    return;
  }
  // Memory that the side stream took is reused only by later side jobs, and each of those waits here first.
  const CUDAStream main = c10::cuda::getCurrentCUDAStream(device.index());
  const CUDAStream side = stream_of(Lane::Side, device.index());
  wait_for(main, side);
  std::exception_ptr failure;
  try {
    c10::cuda::CUDAStreamGuard guard(side);
    first();
    guard.reset_stream(main);
    second();
  } catch (...) {
    failure = std::current_exception();
  }
  wait_for(side, main);  // also after a failure, since a capture cannot end while its streams are apart
  if (failure) std::rethrow_exception(failure);
}

Function replayed(Function function, size_t graphs_kept) {
  struct State {
    Function function;
    std::list<Replay> replays;
  };
  return [graphs_kept, state = std::make_shared<State>(std::move(function))](const std::vector<Tensor>& inputs) {
    if (!inputs[0].is_cuda()) return state->function(inputs);
    auto& replays = state->replays;
    const auto found = std::ranges::find_if(replays, [&](const Replay& replay) { return replay.fits(inputs); });
    if (found != replays.end()) return (*found)(inputs);
    if (replays.size() == graphs_kept) {
      synchronize(inputs[0].device());
      replays.clear();  // all at once: they share cuBLAS's workspace, which later LibTorch frees with any of them
    }
    return replays.emplace_back(state->function, inputs)(inputs);
  };
}

}  // namespace mcr::gpu
