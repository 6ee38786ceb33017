#include "core/gpu.h"

namespace mcr::gpu {

int count() { return 0; }
std::string availability() { return "this build has no CUDA; make one with `./run build --cuda`"; }
int capability(at::Device) { return 0; }
int64_t free_memory(at::Device) { return 0; }
int64_t peak_memory(at::Device) { return 0; }
void synchronize(at::Device) {}

std::function<Tensor()> fetch(const Tensor& x) {
  return [x] { return x; };
}

void side_by_side(at::Device, const std::function<void()>& first, const std::function<void()>& second) {
  first();
  second();
}

struct Graphs::State {};
Graphs::Graphs(size_t) {}
Graphs::~Graphs() = default;
Tensors Graphs::operator()(const Work& work, const Tensors& inputs, int) { return work(inputs); }
void Graphs::clear() {}

}  // namespace mcr::gpu
