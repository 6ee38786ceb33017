// GroupNorm on [batch, rows, channels]. Each direction sums per channel, turns the sums into per-channel coefficients,
// and applies those. The shift only enters the coefficients, so it costs no pass over the tensor.
#include "ops/cuda/device.cuh"

namespace mcr::ops::cuda {
namespace {

constexpr int kGroupThreads = 1024;

/// Where a channel of a sample lies in a plane of the statistics or the results.
__device__ __forceinline__ int64_t place(const Tiling& t, int plane, int sample, int channel) {
  return (static_cast<int64_t>(plane) * t.batch + sample) * t.channels + channel;
}

__device__ __forceinline__ Vector own_part(const float* planes, const Tiling& t, int plane) {
  return load<float>(planes, place(t, plane, blockIdx.z, own_channel()));
}

__device__ __forceinline__ float sigmoid(float z) { return __fdividef(1.0F, 1.0F + __expf(-z)); }

/// The gradient before the activation.
__device__ __forceinline__ float before_activation(bool silu, float dy, float z) {
  if (!silu) return dy;
  const float s = sigmoid(z);
  return dy * s * (1.0F + z * (1.0F - s));
}

/// In a block per group and sample: adds up the chunks of each channel, into `totals`.
__device__ void add_chunks(const GroupNormArguments& a, int width, float2* totals) {
  const auto* partials = reinterpret_cast<const float2*>(a.partials);
  const int lane = threadIdx.x % kWarp;
  for (int c = threadIdx.x / kWarp; c < width; c += kGroupThreads / kWarp) {
    const float2* chunks = partials + place(a.tiling, 0, blockIdx.y, blockIdx.x * width + c) * a.tiling.chunks;
    float2 sum{0, 0};
#pragma unroll 4
    for (int chunk = lane; chunk < a.tiling.chunks; chunk += kWarp) {
      sum.x += chunks[chunk].x;
      sum.y += chunks[chunk].y;
    }
    sum = warp_sum(sum);
    if (lane == 0) totals[c] = sum;
  }
  __syncthreads();
}

/// The mean over the group's channels of each thread's `value`; threads beyond the group's width add nothing.
__device__ float2 group_mean(float2 value, int width, float2* scratch) {
  __syncthreads();
  if (threadIdx.x < width) scratch[threadIdx.x] = value;
  __syncthreads();
  float2 sum{0, 0};
  for (int c = threadIdx.x % kWarp; c < width; c += kWarp) {
    sum.x += scratch[c].x;
    sum.y += scratch[c].y;
  }
  sum = warp_sum(sum);
  return {sum.x / width, sum.y / width};
}

/// Sums are taken about each channel's first value, so that a large mean does not swamp the variance.
template <class T>
__global__ void __launch_bounds__(kThreads) forward_sums(GroupNormArguments a) {
  const Tiling& t = a.tiling;
  const Vector pivot = load<T>(a.x, static_cast<int64_t>(blockIdx.z) * t.rows * t.channels + own_channel());
  Vector sum;
  Vector squares;
  each_row(t, [&](int64_t offset, int) {
    const Vector x = load<T>(a.x, offset);
    each([&](int i) {
      const float centred = x[i] - pivot[i];
      sum[i] += centred;
      squares[i] += centred * centred;
    });
  });
  store_partials(t, sum, squares, a.partials);
}

template <class T>
__global__ void __launch_bounds__(kGroupThreads)
    forward_coefficients(GroupNormArguments a, const void* shift, int shift_stride, const void* bias, float eps) {
  __shared__ float2 totals[kMaxGroupWidth];
  const Tiling& t = a.tiling;
  const int width = t.channels / a.groups;
  const int sample = blockIdx.y;
  const int own = min(static_cast<int>(threadIdx.x), width - 1);
  const int channel = blockIdx.x * width + own;
  const float pivot = value_at<T>(a.x, static_cast<int64_t>(sample) * t.rows * t.channels + channel);
  const float added = shift ? value_at<T>(shift, static_cast<int64_t>(sample) * shift_stride + channel) : 0.0F;
  const float weight = value_at<T>(a.weight, channel);
  const float beta = value_at<T>(bias, channel);
  add_chunks(a, width, totals);

  const float centred_mean = totals[own].x / t.rows;
  const float variance = fmaxf(totals[own].y / t.rows - centred_mean * centred_mean, 0.0F);
  const float channel_mean = pivot + centred_mean;
  const float mean = group_mean({channel_mean + added, 0}, width, totals).x;
  const float deviation = channel_mean + added - mean;
  const float inverse_std = rsqrtf(group_mean({variance + deviation * deviation, 0}, width, totals).x + eps);
  if (threadIdx.x >= width) return;
  const float scale = inverse_std * weight;
  a.statistics[place(t, kScale, sample, channel)] = scale;
  a.statistics[place(t, kOffset, sample, channel)] = beta + (added - mean) * scale;
  a.statistics[place(t, kChannelMean, sample, channel)] = channel_mean;
  a.statistics[place(t, kChannelDeviation, sample, channel)] = deviation;
  a.statistics[place(t, kInverseStd, sample, channel)] = inverse_std;
}

template <class T>
__global__ void __launch_bounds__(kThreads) forward_apply(GroupNormArguments a, void* y) {
  const Vector scale = own_part(a.statistics, a.tiling, kScale);
  const Vector shift = own_part(a.statistics, a.tiling, kOffset);
  each_row(a.tiling, [&](int64_t offset, int) {
    Vector x = load<T>(a.x, offset);
    each([&](int i) {
      const float z = x[i] * scale[i] + shift[i];
      x[i] = a.silu ? z * sigmoid(z) : z;
    });
    store<T>(y, offset, x);
  });
}

template <class T>
__global__ void __launch_bounds__(kThreads) backward_sums(GroupNormArguments a, const void* dy) {
  const Vector scale = own_part(a.statistics, a.tiling, kScale);
  const Vector shift = own_part(a.statistics, a.tiling, kOffset);
  const Vector mean = own_part(a.statistics, a.tiling, kChannelMean);
  Vector sum;
  Vector products;
  each_row(a.tiling, [&](int64_t offset, int) {
    const Vector x = load<T>(a.x, offset);
    const Vector gradient = load<T>(dy, offset);
    each([&](int i) {
      const float dz = before_activation(a.silu, gradient[i], x[i] * scale[i] + shift[i]);
      sum[i] += dz;
      products[i] += dz * (x[i] - mean[i]);
    });
  });
  store_partials(a.tiling, sum, products, a.partials);
}

/// dx = scale * dz + slope * x + intercept.
template <class T>
__global__ void __launch_bounds__(kGroupThreads) backward_coefficients(GroupNormArguments a, float* results) {
  __shared__ float2 totals[kMaxGroupWidth];
  const Tiling& t = a.tiling;
  const int width = t.channels / a.groups;
  const int sample = blockIdx.y;
  const int own = min(static_cast<int>(threadIdx.x), width - 1);
  const int channel = blockIdx.x * width + own;
  const float weight = value_at<T>(a.weight, channel);
  const float channel_mean = a.statistics[place(t, kChannelMean, sample, channel)];
  const float deviation = a.statistics[place(t, kChannelDeviation, sample, channel)];
  const float inverse_std = a.statistics[place(t, kInverseStd, sample, channel)];
  add_chunks(a, width, totals);

  const float dbias = totals[own].x;
  const float dweight = inverse_std * (totals[own].y + deviation * dbias);
  const float2 means = group_mean({weight * dbias / t.rows, weight * dweight / t.rows}, width, totals);
  if (threadIdx.x >= width) return;
  const float slope = -inverse_std * inverse_std * means.y;
  const float at_channel_mean = slope * deviation - inverse_std * means.x;
  results[place(t, kWeightGradient, sample, channel)] = dweight;
  results[place(t, kBiasGradient, sample, channel)] = dbias;
  results[place(t, kShiftGradient, sample, channel)] = inverse_std * weight * dbias + t.rows * at_channel_mean;
  results[place(t, kSlope, sample, channel)] = slope;
  results[place(t, kIntercept, sample, channel)] = at_channel_mean - slope * channel_mean;
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    backward_apply(GroupNormArguments a, const void* dy, const float* results, void* dx) {
  const Vector scale = own_part(a.statistics, a.tiling, kScale);
  const Vector shift = own_part(a.statistics, a.tiling, kOffset);
  const Vector slope = own_part(results, a.tiling, kSlope);
  const Vector intercept = own_part(results, a.tiling, kIntercept);
  each_row(a.tiling, [&](int64_t offset, int) {
    const Vector x = load<T>(a.x, offset);
    Vector gradient = load<T>(dy, offset);
    each([&](int i) {
      const float dz = before_activation(a.silu, gradient[i], x[i] * scale[i] + shift[i]);
      gradient[i] = scale[i] * dz + slope[i] * x[i] + intercept[i];
    });
    store<T>(dx, offset, gradient);
  });
}

}  // namespace

void group_norm_forward(Launch launch, const GroupNormArguments& a, const void* shift, int shift_stride,
                        const void* bias, float eps, void* y) {
  const dim3 groups(a.groups, a.tiling.batch);
  with_type(launch, [&]<class T>(T) {
    forward_sums<T><<<grid_of(a.tiling), block_of(a.tiling), 0, launch.stream>>>(a);
    forward_coefficients<T><<<groups, kGroupThreads, 0, launch.stream>>>(a, shift, shift_stride, bias, eps);
    forward_apply<T><<<grid_of(a.tiling), block_of(a.tiling), 0, launch.stream>>>(a, y);
  });
}

void group_norm_backward(Launch launch, const GroupNormArguments& a, const void* dy, float* results, void* dx) {
  const dim3 groups(a.groups, a.tiling.batch);
  with_type(launch, [&]<class T>(T) {
    backward_sums<T><<<grid_of(a.tiling), block_of(a.tiling), 0, launch.stream>>>(a, dy);
    backward_coefficients<T><<<groups, kGroupThreads, 0, launch.stream>>>(a, results);
    backward_apply<T><<<grid_of(a.tiling), block_of(a.tiling), 0, launch.stream>>>(a, dy, results, dx);
  });
}

}  // namespace mcr::ops::cuda
