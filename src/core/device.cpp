#include "core/device.h"

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <regex>

#include "core/error.h"
#include "core/gpu.h"

namespace mcr {
namespace {

at::Device choose_device(const std::string& name) {
  if (name == "cpu" || (name == "auto" && gpu::count() == 0)) return at::kCPU;
  std::smatch match;
  if (!std::regex_match(name, match, std::regex("auto|cuda(?::([0-9]{1,2}))?"))) {
    refuse("unknown device '{}'; use auto, cpu, cuda or cuda:N", name);
  }
  const int index = match[1].matched ? std::stoi(match[1]) : 0;
  if (index >= gpu::count()) refuse("device '{}' is not available: {}", name, gpu::availability());
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

}  // namespace

Tensor Compute::stage(const Tensor& x) const {
  const at::DeviceGuard on_device(device);  // or a loader's thread would take memory on the first GPU
  return device.is_cuda() && x.is_cpu() ? x.pin_memory() : x;
}

bool Compute::is_crowded() const { return spare > 0 && free_memory(device) < spare; }

std::string Compute::describe() const {
  return device.str() + (dtype == at::kFloat ? " in fp32" : " in bf16") + (fp8 ? " and fp8" : "");
}

const std::vector<std::string>& precision_names() {
  static const std::vector<std::string> names{"auto", "fp32", "bf16", "fp8"};
  return names;
}

Compute choose_compute(const std::string& device, const std::string& precision) {
  if (!std::ranges::contains(precision_names(), precision))
    refuse("unknown precision '{}'; use one of {}", precision, fmt::join(precision_names(), ", "));
  Compute compute{.device = choose_device(device), .fp8 = precision == "fp8"};
  const int capability = compute.device.is_cuda() ? gpu::capability(compute.device) : 0;
  if (compute.device.is_cuda() && capability < (compute.fp8 ? 89 : precision == "bf16" ? 80 : 0))
    refuse("{} has no {}; use the precision auto", compute.device.str(), precision);
  if (precision == "bf16" || (precision != "fp32" && capability >= 80)) compute.dtype = at::kBFloat16;
  at::globalContext().setAllowTF32CuDNN(false);
  at::globalContext().setAllowTF32CuBLAS(false);
  return compute;
}

int64_t free_memory(at::Device device) {
  if (device.is_cuda()) return gpu::free_memory(device);
  // What other programs hold is left out, so that a run decides the same way each time it starts.
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return (sysconf(_SC_PHYS_PAGES) - resident) * sysconf(_SC_PAGESIZE);
}

int64_t peak_memory(at::Device device) {
  if (device.is_cuda()) return gpu::peak_memory(device);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

}  // namespace mcr
