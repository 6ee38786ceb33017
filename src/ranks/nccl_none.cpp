#include "core/error.h"
#include "core/gpu.h"
#include "ranks/backends.h"

namespace mcr::ranks {

Backend connect_nccl(const Store&, const Placement&, at::Device) { refuse("{}", gpu::availability()); }

}  // namespace mcr::ranks
