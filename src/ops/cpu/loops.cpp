#include "ops/cpu/loops.h"

// glibc's vector form, which <math.h> declares only under -ffast-math.
extern "C" {
#pragma omp declare simd notinbranch
[[gnu::const]] float expf(float) noexcept;
}

namespace mcr::ops::cpu {
namespace {

/// Clamped, since the vector expf is slow where it overflows. NaN passes through.
float sigmoid(float z) { return 1 / (1 + expf(z < -80 ? 80 : z > 80 ? -80 : -z)); }

template <class Body>
void each_value(Rows rows, Body body) {
  for (int64_t row = 0; row < rows.count; ++row) {
#pragma omp simd
    for (int64_t channel = 0; channel < rows.width; ++channel) body(row * rows.width + channel, channel);
  }
}

void clear(Rows rows, float* first, float* second) {
  each_value({1, rows.width}, [=](int64_t, int64_t channel) { first[channel] = second[channel] = 0; });
}

using Vector = float __attribute__((vector_size(kVector * sizeof(float)), aligned(alignof(float))));

template <int Height, int Width>
struct Matrix {
  constexpr Matrix<Width, Height> transposed() const {
    Matrix<Width, Height> result{};
    for (int i = 0; i < Height * Width; ++i) result.at[i % Width][i / Width] = at[i / Width][i % Width];
    return result;
  }

  static constexpr int kHeight = Height, kWidth = Width;
  float at[Height][Width];
};

// Toom-Cook at the points 0, 1, -1, 2, -2 and infinity.
constexpr Matrix<6, 6> kInput{{{4, 0, -5, 0, 1, 0},
                               {0, -4, -4, 1, 1, 0},
                               {0, 4, -4, -1, 1, 0},
                               {0, -2, -1, 2, 1, 0},
                               {0, 2, -1, -2, 1, 0},
                               {0, 4, 0, -5, 0, 1}}};
constexpr Matrix<6, 3> kFilter{{{1.F / 4, 0, 0},
                                {-1.F / 6, -1.F / 6, -1.F / 6},
                                {-1.F / 6, 1.F / 6, -1.F / 6},
                                {1.F / 24, 1.F / 12, 1.F / 6},
                                {1.F / 24, -1.F / 12, 1.F / 6},
                                {0, 0, 1}}};
constexpr Matrix<4, 6> kOutput{{{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}};
constexpr Matrix<6, 4> kOutputGradient = kOutput.transposed();
constexpr Matrix<3, 6> kFilterGradient = kFilter.transposed();

/// Gives `write` each row of M times the column that `read` gives. Unrolled, it skips the zeros.
template <const auto& M, class Read, class Write>
[[gnu::always_inline]] inline void multiply(Read read, Write write) {
  Vector column[M.kWidth];
#pragma GCC unroll 6
  for (int k = 0; k < M.kWidth; ++k) column[k] = read(k);
#pragma GCC unroll 6
  for (int i = 0; i < M.kHeight; ++i) {
    Vector sum = -Vector{};  // to which adding is no operation
#pragma GCC unroll 6
    for (int k = 0; k < M.kWidth; ++k) {
      if (M.at[i][k] != 0) sum += M.at[i][k] * column[k];
    }
    write(i, sum);
  }
}

/// M X M^T. It takes a cache line from each cell at a time, since the cells lie far apart.
template <const auto& M>
void both_sides(const float* const* from, float* const* to, int64_t width) {
  constexpr int64_t kRun = 8;
  for (int64_t first = 0; first < width; first += kRun * kVector) {
    const int64_t run = (width - first) / kVector < kRun ? (width - first) / kVector : kRun;
    Vector half[M.kHeight][M.kWidth][kRun];
    for (int j = 0; j < M.kWidth; ++j) {
      for (int64_t v = 0; v < run; ++v) {
        multiply<M>([&](int k) { return reinterpret_cast<const Vector*>(from[k * M.kWidth + j] + first)[v]; },
                    [&](int i, Vector sum) { half[i][j][v] = sum; });
      }
    }
    for (int i = 0; i < M.kHeight; ++i) {
      for (int64_t v = 0; v < run; ++v) {
        multiply<M>([&](int k) { return half[i][k][v]; },
                    [&](int j, Vector sum) { reinterpret_cast<Vector*>(to[i * M.kHeight + j] + first)[v] = sum; });
      }
    }
  }
}

}  // namespace

void sum_moments(Rows rows, const float* x, const float* centre, float* first, float* second) {
  clear(rows, first, second);
  each_value(rows, [=](int64_t i, int64_t channel) {
    const float value = x[i] - centre[channel];
    first[channel] += value;
    second[channel] += value * value;
  });
}

void normalise(Rows rows, const float* x, const Affine& affine, float* y) {
  const auto z = [x, a = affine](int64_t i, int64_t c) { return (x[i] - a.centre[c]) * a.scale[c] + a.bias[c]; };
  if (affine.silu) {
    each_value(rows, [=](int64_t i, int64_t channel) { y[i] = z(i, channel) * sigmoid(z(i, channel)); });
  } else {
    each_value(rows, [=](int64_t i, int64_t channel) { y[i] = z(i, channel); });
  }
}

void sum_gradients(Rows rows, const float* x, const Affine& affine, const float* dy, float* g, float* first,
                   float* second) {
  clear(rows, first, second);
  const auto sum_with = [=, a = affine](auto derivative) {
    each_value(rows, [=](int64_t i, int64_t channel) {
      const float value = x[i] - a.centre[channel];
      const float gradient = dy[i] * derivative(value * a.scale[channel] + a.bias[channel]);
      g[i] = gradient;
      first[channel] += gradient;
      second[channel] += gradient * value;
    });
  };
  if (affine.silu) {
    sum_with([](float z) { return sigmoid(z) * (1 + z * (1 - sigmoid(z))); });
  } else {
    sum_with([](float) { return 1.F; });
  }
}

void finish_gradients(Rows rows, const float* x, const Affine& affine, const float* slope, const float* intercept,
                      float* g) {
  each_value(rows, [=, a = affine](int64_t i, int64_t channel) {
    g[i] = g[i] * a.scale[channel] + (x[i] - a.centre[channel]) * slope[channel] + intercept[channel];
  });
}

void change_basis(Basis basis, const float* const* from, float* const* to, int64_t width) {
  constexpr decltype(&both_sides<kInput>) kChanges[]{both_sides<kInput>, both_sides<kFilter>, both_sides<kOutput>,
                                                     both_sides<kOutputGradient>, both_sides<kFilterGradient>};
  kChanges[static_cast<int>(basis)](from, to, width);
}

}  // namespace mcr::ops::cpu
