#pragma once

#include <string>

#include "core/tensor.h"

namespace mcr {

/// Where networks run, and the type of their weights and activations.
struct Compute {
  at::Device device = at::kCPU;
  at::ScalarType dtype = at::kFloat;
  bool fp8 = false;  ///< the frozen linear layers that read a LayerNorm multiply in fp8
  /// Bytes of the device that loading leaves free. Matrices for inference that would take them stay on the host, and
  /// travel for each use.
  int64_t spare = 0;

  bool is_crowded() const;

  at::TensorOptions options() const { return at::device(device).dtype(dtype); }
  /// `x` as a network takes it. An undefined tensor stays undefined.
  Tensor cast(const Tensor& x) const { return x.defined() ? x.to(device).to(dtype).contiguous() : x; }
  /// A host tensor in the memory from which `upload` moves it to the device without waiting.
  Tensor stage(const Tensor& x) const;
  Tensor upload(const Tensor& x) const { return x.to(device, x.scalar_type(), /*non_blocking=*/true); }
  /// Such as "cuda:0 in bf16".
  std::string describe() const;
};

const std::vector<std::string>& precision_names();

/// Resolves "auto", "cpu", "cuda" or "cuda:N", and one of `precision_names`. The automatic precision is bf16 on cards
/// that have it and fp32 elsewhere, and "fp8" adds to that. fp16 is never used, since SDXL's VAE overflows in it.
/// fp32 turns TF32 off.
Compute choose_compute(const std::string& device, const std::string& precision);

/// Bytes that tensors can still take on the device.
int64_t free_memory(at::Device device);

/// The most bytes that this process has held on the device.
int64_t peak_memory(at::Device device);

}  // namespace mcr
