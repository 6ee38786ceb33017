#include <algorithm>

#include "ops/cuda/launch.h"

namespace mcr::ops::cuda {
namespace {

constexpr int kMaxColumns = 40;  // divides the vectors in each of SDXL's widths
constexpr int kTargetBlocks = 1024;
constexpr int kMinRowsPerThread = 4;

int divide_up(int a, int b) { return (a + b - 1) / b; }

}  // namespace

Tiling::Tiling(int64_t batch, int64_t rows, int64_t channels)
    : batch(static_cast<int>(batch)), rows(static_cast<int>(rows)), channels(static_cast<int>(channels)) {
  const int vectors = this->channels / kVector;
  columns = std::min(vectors, kMaxColumns);
  while (vectors % columns != 0) --columns;
  lanes = kThreads / columns;
  const int wanted_chunks = divide_up(kTargetBlocks, this->batch * (vectors / columns));
  rows_per_chunk = lanes * std::max(kMinRowsPerThread, divide_up(this->rows, wanted_chunks * lanes));
  chunks = divide_up(this->rows, rows_per_chunk);
}

}  // namespace mcr::ops::cuda
