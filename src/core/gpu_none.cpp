#include "core/gpu.h"

namespace mcr::gpu {

int count() { return 0; }
std::string availability() { return "this build has no CUDA; make one with `./run build --cuda`"; }
bool has_bf16(at::Device) { return false; }
int64_t free_memory(at::Device) { return 0; }
int64_t peak_memory(at::Device) { return 0; }
void synchronize(at::Device) {}

void side_by_side(at::Device, const std::function<void()>& first, const std::function<void()>& second) {
  first();
  second();
}

Function replayed(Function function, size_t) { return function; }

}  // namespace mcr::gpu
