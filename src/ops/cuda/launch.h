#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

// The kernels' launchers. They take raw pointers, so that nvcc never reads LibTorch's headers. A `void*` points to
// contiguous float32 or bf16 values that start on a 32-byte boundary.
namespace mcr::ops::cuda {

constexpr int kVector = 8;  // channels that a thread moves at once; every width is a multiple of it
constexpr int kThreads = 256;
constexpr int kMaxLayerNormWidth = 2048;
constexpr int kMaxGroupWidth = 1024;

struct Launch {
  bool bf16;
  cudaStream_t stream;
};

/// A [batch, rows, channels] tensor cut into blocks of threads. A thread keeps its channels and walks down the rows of
/// one chunk. Sums down the rows come out as partial sums, [batch, channels, chunks, 2] in float32, which a second
/// kernel adds in a fixed order: there are no atomics, so results repeat exactly.
struct Tiling {
  Tiling(int64_t batch, int64_t rows, int64_t channels);

  int batch, rows, channels;
  int columns;  // threads across a block
  int lanes;    // threads down a block
  int rows_per_chunk, chunks;
};

/// The planes of GroupNorm's saved statistics, and of its backward results. Each is [batch, channels] in float32.
enum Statistic : uint8_t { kScale, kOffset, kChannelMean, kChannelDeviation, kInverseStd, kStatistics };
enum GroupNormResult : uint8_t {
  kWeightGradient,
  kBiasGradient,
  kShiftGradient,
  kSlope,
  kIntercept,
  kGroupNormResults
};

struct GroupNormArguments {
  Tiling tiling;
  int groups;
  bool silu;
  const void* x;
  const void* weight;
  float* partials;
  float* statistics;
};

/// `shift` may be null; `shift_stride` is 0 if the whole batch shares it.
void group_norm_forward(Launch launch, const GroupNormArguments& arguments, const void* shift, int shift_stride,
                        const void* bias, float eps, void* y);
void group_norm_backward(Launch launch, const GroupNormArguments& arguments, const void* dy, float* results, void* dx);

/// x: [rows, 2 * width]; y: [rows, width].
void geglu_forward(Launch launch, int64_t rows, int width, const void* x, void* y);
void geglu_backward(Launch launch, int64_t rows, int width, const void* x, const void* dy, void* dx);

/// `moments` is [rows, 2]: the mean and the inverse standard deviation. Without `update`, `sum` is not written.
/// `y_fp8`, which may be null, gets y in e4m3.
void layer_norm_forward(Launch launch, int rows, int width, const void* x, const void* update, const void* weight,
                        const void* bias, float eps, void* sum, void* y, void* y_fp8, float* moments);
/// `dsum`, the gradient that reaches the sum directly, may be null.
void layer_norm_backward(Launch launch, int rows, int width, const void* sum, const void* weight, const float* moments,
                         const void* dy, const void* dsum, void* dx);
/// Partial sums of the weight's and the bias's gradients.
void layer_norm_parameter_sums(Launch launch, const Tiling& tiling, const void* sum, const float* moments,
                               const void* dy, float* partials);

/// `residual` may be null.
void add_bias(Launch launch, const Tiling& tiling, const void* x, const void* bias, const void* residual, void* y);

}  // namespace mcr::ops::cuda
