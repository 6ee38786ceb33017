#pragma once

#include <cuda_bf16.h>

#include "ops/cuda/launch.h"

// What the kernels share. All arithmetic is in float32.
namespace mcr::ops::cuda {

constexpr int kWarp = 32;

template <class T>
struct alignas(16) Packed {
  T values[kVector];
};

struct Vector {
  float values[kVector] = {};
  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }
};

template <class F>
__device__ __forceinline__ void each(F body) {
#pragma unroll
  for (int i = 0; i < kVector; ++i) body(i);
}

template <class T>
__device__ __forceinline__ Vector load(const void* base, int64_t offset) {
  // Through uint4, since the compiler splits a copy of bf16 structs into two-byte loads.
  Packed<T> packed;
  const auto* from = reinterpret_cast<const uint4*>(static_cast<const T*>(base) + offset);
#pragma unroll
  for (unsigned i = 0; i < sizeof packed / sizeof(uint4); ++i) reinterpret_cast<uint4*>(&packed)[i] = __ldg(from + i);
  Vector result;
  each([&](int i) { result[i] = static_cast<float>(packed.values[i]); });
  return result;
}

template <class T>
__device__ __forceinline__ void store(void* base, int64_t offset, const Vector& vector) {
  Packed<T> packed;
  each([&](int i) { packed.values[i] = static_cast<T>(vector[i]); });
  auto* to = reinterpret_cast<uint4*>(static_cast<T*>(base) + offset);
#pragma unroll
  for (unsigned i = 0; i < sizeof packed / sizeof(uint4); ++i) to[i] = reinterpret_cast<const uint4*>(&packed)[i];
}

template <class T>
__device__ __forceinline__ float value_at(const void* base, int64_t offset) {
  return static_cast<float>(static_cast<const T*>(base)[offset]);
}

/// Every lane of the warp gets the sums.
__device__ __forceinline__ float2 warp_sum(float2 value) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value.x += __shfl_xor_sync(~0U, value.x, distance);
    value.y += __shfl_xor_sync(~0U, value.y, distance);
  }
  return value;
}

/// Calls `body` with a value of the launch's element type.
template <class F>
void with_type(Launch launch, F body) {
  if (launch.bf16) {
    body(__nv_bfloat16());
  } else {
    body(float());
  }
}

inline dim3 grid_of(const Tiling& t) { return dim3(t.channels / kVector / t.columns, t.chunks, t.batch); }
inline dim3 block_of(const Tiling& t) { return dim3(t.columns, t.lanes); }

/// The first of this thread's channels in a tiled kernel.
__device__ __forceinline__ int own_channel() { return (blockIdx.x * blockDim.x + threadIdx.x) * kVector; }

/// Calls `body(offset, row)` for each of this thread's rows.
template <class F>
__device__ __forceinline__ void each_row(const Tiling& t, F body) {
  const int first = blockIdx.y * t.rows_per_chunk;
  const int end = min(first + t.rows_per_chunk, t.rows);
  const int64_t start = static_cast<int64_t>(blockIdx.z) * t.rows * t.channels + own_channel();
#pragma unroll 4
  for (int row = first + threadIdx.y; row < end; row += t.lanes)
    body(start + static_cast<int64_t>(row) * t.channels, row);
}

/// Adds the threads' two sums down the block and writes this chunk's partial sums. Every thread must call it.
__device__ __forceinline__ void store_partials(const Tiling& t, const Vector& first, const Vector& second,
                                               float* partials) {
  __shared__ float2 sums[kThreads * kVector];
  const int thread = threadIdx.y * t.columns + threadIdx.x;
  const int width = t.columns * kVector;
  each([&](int i) { sums[thread * kVector + i] = {first[i], second[i]}; });
  __syncthreads();
  for (int channel = thread; channel < width; channel += t.columns * t.lanes) {
    float2 total{0, 0};
    for (int lane = 0; lane < t.lanes; ++lane) {
      total.x += sums[lane * width + channel].x;
      total.y += sums[lane * width + channel].y;
    }
    const int64_t place = static_cast<int64_t>(blockIdx.z) * t.channels + blockIdx.x * width + channel;
    reinterpret_cast<float2*>(partials)[place * t.chunks + blockIdx.y] = total;
  }
}

}  // namespace mcr::ops::cuda
