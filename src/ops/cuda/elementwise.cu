// GEGLU, and the addition of a bias and a residual.
#include "ops/cuda/device.cuh"

namespace mcr::ops::cuda {
namespace {

__device__ __forceinline__ float normal_cdf(float x) { return 0.5F + 0.5F * erff(x * 0.70710678F); }
__device__ __forceinline__ float normal_pdf(float x) { return 0.39894228F * __expf(-0.5F * x * x); }

/// A thread per vector of the output. Calls `body(offset in the output, offset of the value in the input)`.
template <class F>
__device__ __forceinline__ void own_pair(int64_t rows, int width, F body) {
  const unsigned vector = blockIdx.x * kThreads + threadIdx.x;
  const int64_t row = vector / (width / kVector);
  const int64_t offset = static_cast<int64_t>(vector) * kVector;
  if (row < rows) body(offset, offset + row * width);
}

unsigned blocks_for(int64_t rows, int width) { return (rows * width / kVector + kThreads - 1) / kThreads; }

template <class T>
__global__ void __launch_bounds__(kThreads) geglu_forward_kernel(int64_t rows, int width, const void* x, void* y) {
  own_pair(rows, width, [&](int64_t output, int64_t input) {
    Vector value = load<T>(x, input);
    const Vector gate = load<T>(x, input + width);
    each([&](int i) { value[i] *= gate[i] * normal_cdf(gate[i]); });
    store<T>(y, output, value);
  });
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    geglu_backward_kernel(int64_t rows, int width, const void* x, const void* dy, void* dx) {
  own_pair(rows, width, [&](int64_t output, int64_t input) {
    const Vector value = load<T>(x, input);
    const Vector gate = load<T>(x, input + width);
    const Vector gradient = load<T>(dy, output);
    Vector dvalue;
    Vector dgate;
    each([&](int i) {
      const float cdf = normal_cdf(gate[i]);
      dvalue[i] = gradient[i] * gate[i] * cdf;
      dgate[i] = gradient[i] * value[i] * (cdf + gate[i] * normal_pdf(gate[i]));
    });
    store<T>(dx, input, dvalue);
    store<T>(dx, input + width, dgate);
  });
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    add_bias_kernel(Tiling t, const void* x, const void* bias, const void* residual, void* y) {
  const Vector shift = load<T>(bias, own_channel());
  each_row(t, [&](int64_t offset, int) {
    Vector sum = load<T>(x, offset);
    const Vector other = residual ? load<T>(residual, offset) : Vector();
    each([&](int i) { sum[i] += shift[i] + other[i]; });
    store<T>(y, offset, sum);
  });
}

}  // namespace

void geglu_forward(Launch launch, int64_t rows, int width, const void* x, void* y) {
  with_type(launch, [&]<class T>(T) {
    geglu_forward_kernel<T><<<blocks_for(rows, width), kThreads, 0, launch.stream>>>(rows, width, x, y);
  });
}

void geglu_backward(Launch launch, int64_t rows, int width, const void* x, const void* dy, void* dx) {
  with_type(launch, [&]<class T>(T) {
    geglu_backward_kernel<T><<<blocks_for(rows, width), kThreads, 0, launch.stream>>>(rows, width, x, dy, dx);
  });
}

void add_bias(Launch launch, const Tiling& tiling, const void* x, const void* bias, const void* residual, void* y) {
  with_type(launch, [&]<class T>(T) {
    add_bias_kernel<T><<<grid_of(tiling), block_of(tiling), 0, launch.stream>>>(tiling, x, bias, residual, y);
  });
}

}  // namespace mcr::ops::cuda
