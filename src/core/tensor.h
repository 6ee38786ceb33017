#pragma once

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <map>
#include <opencv2/core.hpp>
#include <string>

#include "core/random.h"

// Pictures, latents and features are contiguous [batch, height, width, channels] tensors throughout the project.
namespace mcr {

using at::Tensor;
using Tensors = std::map<std::string, Tensor>;

/// The tensor of this name, or an undefined one.
inline Tensor optional_in(const Tensors& tensors, const std::string& name) {
  return tensors.contains(name) ? tensors.at(name) : Tensor();
}

/// Views of the same memory in PyTorch's order of dimensions, and back.
inline Tensor to_nchw(const Tensor& x) { return x.permute({0, 3, 1, 2}); }
inline Tensor to_nhwc(const Tensor& x) { return x.permute({0, 2, 3, 1}); }

/// A LibTorch generator seeded from the stream.
at::Generator generator(Random random, at::Device device = at::kCPU);

/// Standard normal float32 values, drawn on the CPU so that they are the same for every device.
Tensor normal(Random random, at::IntArrayRef shape);

/// The memory of a contiguous tensor on the host.
inline std::string_view bytes_of(const Tensor& x) { return bytes_at(x.const_data_ptr(), x.nbytes()); }

/// A copy of 8-bit or float32 pictures of one size, as [batch, height, width, channels].
Tensor to_tensor(const std::vector<cv::Mat>& pictures);

/// A float32 copy of a [height, width, channels] tensor.
cv::Mat to_mat(const Tensor& picture);

}  // namespace mcr
