#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/Event.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/util/ScopeExit.h>

#include <mutex>
#include <ranges>
#include <set>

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
  // The pool has few streams and hands them out in turn, so each needless request brings a shared one nearer.
  if (!streams.contains({lane, device}))
    streams.emplace(std::pair{lane, device}, c10::cuda::getStreamFromPool(false, device));
  return streams.at({lane, device});
}

void wait_for(CUDAStream earlier, CUDAStream later) {
  c10::Event event(at::kCUDA);
  event.record(earlier);
  event.block(later);
}

/// Copies, with memory of their own.
Tensors cloned(Tensors tensors) {
  for (Tensor& tensor : std::views::values(tensors)) tensor = tensor.defined() ? tensor.detach().clone() : tensor;
  return tensors;
}

/// Runs `action` on the stream that captures, in its turn among the current stream's work. What it allocates is reused
/// only by later such actions, each of which waits for the current stream first.
void on_capture_stream(at::Device device, const std::function<void()>& action) {
  const CUDAStream main = c10::cuda::getCurrentCUDAStream(device.index());
  const CUDAStream stream = stream_of(Lane::Capture, device.index());
  wait_for(main, stream);
  const c10::cuda::CUDAStreamGuard guard(stream);
  const auto rejoin = c10::make_scope_exit([&] { std::ignore = cudaStreamSynchronize(stream); });
  action();
}

/// Freeing the allocator's cache reaches every device, and must not meet another thread's capture.
std::mutex& capture_mutex() {
  static std::mutex mutex;
  return mutex;
}

/// Bytes that neither the allocator nor a graph has taken, and all that the card has.
std::pair<size_t, size_t> untaken_memory(at::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  std::pair<size_t, size_t> bytes;
  C10_CUDA_CHECK(cudaMemGetInfo(&bytes.first, &bytes.second));
  return bytes;
}

}  // namespace

int count() { return static_cast<int>(at::getNumGPUs()); }

std::string availability() { return fmt::format("CUDA sees {} GPU(s)", count()); }

int capability(at::Device device) {
  int major = 0;
  int minor = 0;
  C10_CUDA_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device.index()));
  C10_CUDA_CHECK(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device.index()));
  return 10 * major + minor;
}

int64_t free_memory(at::Device device) {
  const size_t free = untaken_memory(device).first;
  const auto stats = c10::cuda::CUDACachingAllocator::getDeviceStats(device.index());
  return static_cast<int64_t>(free) + stats.reserved_bytes[0].current - stats.allocated_bytes[0].current;
}

int64_t peak_memory(at::Device device) {
  return c10::cuda::CUDACachingAllocator::getDeviceStats(device.index()).allocated_bytes[0].peak;
}

void synchronize(at::Device device) {
  if (device.is_cuda()) c10::cuda::getCurrentCUDAStream(device.index()).synchronize();
}

std::function<Tensor()> fetch(const Tensor& x) {
  if (!x.is_cuda()) return [x] { return x; };
  const Tensor copy = x.to(at::kCPU, x.scalar_type(), /*non_blocking=*/true);
  const auto copied = std::make_shared<c10::Event>(at::kCUDA);
  copied->record(c10::cuda::getCurrentCUDAStream(x.device().index()));
  return [copy, copied] {
    copied->synchronize();
    return Tensor(copy);
  };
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

/// Work at one set of input shapes.
class Graph {
 public:
  Graph(const Graphs::Work& work, const Tensors& inputs, at::Device device, const Graph* sibling)
      : pool_(sibling != nullptr ? sibling->pool_ : at::cuda::graph_pool_handle()), inputs_(cloned(inputs)) {
    const std::scoped_lock lock(capture_mutex());
    // A graph has memory of its own, and the allocator gives back nothing while it captures.
    synchronize(device);
    c10::cuda::CUDACachingAllocator::emptyCache();
    on_capture_stream(device, [&] {
      graph_.capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
      const std::exception_ptr in_work = failure_of([&] { outputs_ = work(inputs_); });
      const std::exception_ptr at_end = failure_of([&] { graph_.capture_end(); });  // the stream is unusable until then
      if (at_end) abandon_pool(device.index());
      if (in_work || at_end) std::rethrow_exception(in_work ? in_work : at_end);
    });
  }

  Tensors operator()(const Tensors& inputs) {
    for (const auto& [name, input] : inputs) {
      if (input.defined()) inputs_.at(name).copy_(input);
    }
    graph_.replay();
    return cloned(outputs_);  // before a sibling writes over them
  }

 private:
  /// After a capture that CUDA has invalidated, LibTorch 2.11 leaves its allocators capturing.
  void abandon_pool(at::DeviceIndex device) const {
    if (failure_of([&] { c10::cuda::CUDACachingAllocator::endAllocateToPool(device, pool_); })) return;  // it had ended
    at::getHostAllocator(at::kCUDA)->end_allocate_to_pool(pool_);
    c10::cuda::CUDACachingAllocator::releasePool(device, pool_);
    at::getHostAllocator(at::kCUDA)->release_pool(pool_);
  }

  at::cuda::CUDAGraph graph_;
  at::cuda::MempoolId_t pool_;
  Tensors inputs_, outputs_;
};

struct Graphs::State {
  size_t kept;
  at::Device device = at::kCPU;
  std::set<std::string> met;
  std::map<std::string, Graph> graphs;
};

Graphs::Graphs(size_t kept) : state_(std::make_unique<State>(kept)) {}
Graphs::~Graphs() = default;

void Graphs::clear() {
  if (state_->graphs.empty()) return;
  const std::scoped_lock lock(capture_mutex());
  synchronize(state_->device);
  state_->graphs.clear();  // all at once: they share cuBLAS's workspace, which later LibTorch frees with any of them
}

Tensors Graphs::operator()(const Work& work, const Tensors& inputs, int variant) {
  auto& [kept, device, met, graphs] = *state_;
  std::string key = std::to_string(variant);
  for (const auto& [name, input] : inputs) {
    if (!input.defined()) continue;
    key += fmt::format(" {}{}", name, input.sizes());
    device = input.device();
  }
  if (kept == 0 || !device.is_cuda()) return work(inputs);
  if (graphs.contains(key)) return graphs.at(key)(inputs);

  if (!met.contains(key)) {
    clear();  // a plain run cannot use their memory, and may need as much
    Tensors outputs;
    on_capture_stream(device, [&] { outputs = work(inputs); });
    met.insert(key);  // only now is everything that the work keeps really computed
    return outputs;
  }
  if (graphs.size() == kept) clear();
  try {
    graphs.try_emplace(key, work, inputs, device, graphs.empty() ? nullptr : &graphs.begin()->second);
    if (const auto [free, total] = untaken_memory(device); free < total / 8) fail("they leave too little memory");
  } catch (const std::exception& error) {
    std::ignore = cudaGetLastError();
    logger().warn("running without CUDA graphs, which is slower: {}", describe(error));
    kept = 0;
    clear();
    return work(inputs);
  }
  return graphs.at(key)(inputs);
}

}  // namespace mcr::gpu
