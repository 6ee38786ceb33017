#pragma once

#include <functional>

#include "core/tensor.h"

namespace mcr::ops {

/// Fused scaled dot-product attention. q: [B, L, C]; k and v: [B, S, C]; each may be a slice of a wider tensor.
/// cuDNN's is the fastest where LibTorch offers it, but has had faults at some lengths. So each new shape is first
/// compared with flash attention, which takes over if they differ. That comparison waits for the device.
Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, int64_t heads, bool causal = false);

/// From q, k and v.
using Attend = std::function<Tensor(const std::vector<Tensor>&)>;

/// Whether both give the same on random tensors laid out as `like`, and the same gradients if those need any.
bool attend_alike(const Attend& first, const Attend& second, const std::vector<Tensor>& like);

}  // namespace mcr::ops
