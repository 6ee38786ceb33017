// A residual addition and LayerNorm in one pass. A warp holds a row in its registers, `Count` vectors to a lane.
#include <cuda_fp8.h>

#include <type_traits>

#include "ops/cuda/device.cuh"

namespace mcr::ops::cuda {
namespace {

constexpr int kRowsPerBlock = 4;

__device__ __forceinline__ int own_row() { return blockIdx.x * kRowsPerBlock + threadIdx.y; }

/// The conversion saturates.
__device__ __forceinline__ void store_fp8(void* base, int64_t offset, const Vector& v) {
  *reinterpret_cast<uint2*>(static_cast<char*>(base) + offset) = {__nv_fp8x4_e4m3(float4{v[0], v[1], v[2], v[3]}).__x,
                                                                  __nv_fp8x4_e4m3(float4{v[4], v[5], v[6], v[7]}).__x};
}

/// Calls `body(index, channel)` for each of this lane's vectors.
template <int Count, class F>
__device__ __forceinline__ void each_vector(int width, F body) {
#pragma unroll
  for (int v = 0; v < Count; ++v) {
    const int channel = (v * kWarp + threadIdx.x) * kVector;
    if (channel < width) body(v, channel);
  }
}

template <class T, int Count>
__global__ void __launch_bounds__(kWarp* kRowsPerBlock)
    forward(int rows, int width, const void* x, const void* update, const void* weight, const void* bias, float eps,
            void* sum, void* y, void* y_fp8, float2* moments) {
  if (own_row() >= rows) return;
  const int64_t start = static_cast<int64_t>(own_row()) * width;
  Vector row[Count];
  each_vector<Count>(width, [&](int v, int channel) { row[v] = load<T>(x, start + channel); });
  if (update) {
    each_vector<Count>(width, [&](int v, int channel) {
      const Vector added = load<T>(update, start + channel);
      // Rounded as it is stored, since the backward pass reads the stored sum.
      each([&](int i) { row[v][i] = static_cast<float>(static_cast<T>(row[v][i] + added[i])); });
    });
    each_vector<Count>(width, [&](int v, int channel) { store<T>(sum, start + channel, row[v]); });
  }

  float total = 0;
  each_vector<Count>(width, [&](int v, int) { each([&](int i) { total += row[v][i]; }); });
  const float mean = warp_sum({total, 0}).x / width;
  float squares = 0;
  each_vector<Count>(width,
                     [&](int v, int) { each([&](int i) { squares += (row[v][i] - mean) * (row[v][i] - mean); }); });
  const float inverse_std = rsqrtf(warp_sum({squares, 0}).x / width + eps);

  if (threadIdx.x == 0) moments[own_row()] = {mean, inverse_std};
  each_vector<Count>(width, [&](int v, int channel) {
    const Vector scale = load<T>(weight, channel);
    const Vector shift = load<T>(bias, channel);
    each([&](int i) { row[v][i] = (row[v][i] - mean) * inverse_std * scale[i] + shift[i]; });
    store<T>(y, start + channel, row[v]);
    if (y_fp8) store_fp8(y_fp8, start + channel, row[v]);
  });
}

template <class T, int Count>
__global__ void __launch_bounds__(kWarp* kRowsPerBlock)
    backward(int rows, int width, const void* sum, const void* weight, const float2* moments, const void* dy,
             const void* dsum, void* dx) {
  if (own_row() >= rows) return;
  const int64_t start = static_cast<int64_t>(own_row()) * width;
  const float2 moment = moments[own_row()];
  Vector normed[Count];
  Vector gradient[Count];
  float2 sums{0, 0};
  each_vector<Count>(width, [&](int v, int channel) {
    normed[v] = load<T>(sum, start + channel);
    gradient[v] = load<T>(dy, start + channel);
    const Vector scale = load<T>(weight, channel);
    each([&](int i) {
      normed[v][i] = (normed[v][i] - moment.x) * moment.y;
      gradient[v][i] *= scale[i];
      sums.x += gradient[v][i];
      sums.y += gradient[v][i] * normed[v][i];
    });
  });
  sums = warp_sum(sums);
  sums = {sums.x / width, sums.y / width};
  each_vector<Count>(width, [&](int v, int channel) {
    Vector result = dsum ? load<T>(dsum, start + channel) : Vector();
    each([&](int i) { result[i] += moment.y * (gradient[v][i] - sums.x - normed[v][i] * sums.y); });
    store<T>(dx, start + channel, result);
  });
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    parameter_sums(Tiling t, const void* sum, const float2* moments, const void* dy, float* partials) {
  Vector dweight;
  Vector dbias;
  each_row(t, [&](int64_t offset, int row) {
    const Vector x = load<T>(sum, offset);
    const Vector gradient = load<T>(dy, offset);
    const float2 moment = moments[row];
    each([&](int i) {
      dweight[i] += gradient[i] * (x[i] - moment.x) * moment.y;
      dbias[i] += gradient[i];
    });
  });
  store_partials(t, dweight, dbias, partials);
}

/// Calls `body` with a value of the element type and the number of vectors per lane, as a type.
template <class F>
void with_layout(Launch launch, int width, F body) {
  with_type(launch, [&](auto type) {
    constexpr int kRound = kWarp * kVector;
    if (width <= 3 * kRound) {
      body(type, std::integral_constant<int, 3>());
    } else if (width <= 5 * kRound) {
      body(type, std::integral_constant<int, 5>());
    } else {
      body(type, std::integral_constant<int, kMaxLayerNormWidth / kRound>());
    }
  });
}

int blocks_for(int rows) { return (rows + kRowsPerBlock - 1) / kRowsPerBlock; }

}  // namespace

void layer_norm_forward(Launch launch, int rows, int width, const void* x, const void* update, const void* weight,
                        const void* bias, float eps, void* sum, void* y, void* y_fp8, float* moments) {
  with_layout(launch, width, [&]<class T, class Count>(T, Count) {
    forward<T, Count::value><<<blocks_for(rows), dim3(kWarp, kRowsPerBlock), 0, launch.stream>>>(
        rows, width, x, update, weight, bias, eps, sum, y, y_fp8, reinterpret_cast<float2*>(moments));
  });
}

void layer_norm_backward(Launch launch, int rows, int width, const void* sum, const void* weight, const float* moments,
                         const void* dy, const void* dsum, void* dx) {
  with_layout(launch, width, [&]<class T, class Count>(T, Count) {
    backward<T, Count::value><<<blocks_for(rows), dim3(kWarp, kRowsPerBlock), 0, launch.stream>>>(
        rows, width, sum, weight, reinterpret_cast<const float2*>(moments), dy, dsum, dx);
  });
}

void layer_norm_parameter_sums(Launch launch, const Tiling& tiling, const void* sum, const float* moments,
                               const void* dy, float* partials) {
  with_type(launch, [&]<class T>(T) {
    parameter_sums<T><<<grid_of(tiling), block_of(tiling), 0, launch.stream>>>(
        tiling, sum, reinterpret_cast<const float2*>(moments), dy, partials);
  });
}

}  // namespace mcr::ops::cuda
