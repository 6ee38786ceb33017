#include "ops/fused.h"

namespace mcr::ops {

const Kernels* cuda_kernels() { return nullptr; }

}  // namespace mcr::ops
