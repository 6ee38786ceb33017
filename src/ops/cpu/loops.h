#pragma once

#include <cstdint>

// The CPU kernels' inner loops, over float32. loops.cpp alone is compiled for AVX2 and FMA, so it takes raw pointers
// and includes nothing that other files share. Call it only if `loops_can_run`.
namespace mcr::ops::cpu {

constexpr int64_t kVector = 8;  // every width is a multiple of it

/// Rows of `width` values, one after the other.
struct Rows {
  int64_t count, width;
};

/// For each channel, z = (x - centre) * scale + bias.
struct Affine {
  const float *centre, *scale, *bias;
  bool silu;
};

/// Writes each channel's sum of x - centre, and of its square.
void sum_moments(Rows rows, const float* x, const float* centre, float* first, float* second);
void normalise(Rows rows, const float* x, const Affine& affine, float* y);
/// Writes g, the gradient at z, and each channel's sum of g and of g * (x - centre).
void sum_gradients(Rows rows, const float* x, const Affine& affine, const float* dy, float* g, float* first,
                   float* second);
/// Turns g into g * scale + (x - centre) * slope + intercept.
void finish_gradients(Rows rows, const float* x, const Affine& affine, const float* slope, const float* intercept,
                      float* g);

/// The changes of basis in Winograd's F(4x4, 3x3), each of a square of vectors.
enum class Basis : uint8_t {
  Input,           ///< 6x6 pixels to 6x6
  Filter,          ///< 3x3 taps to 6x6
  Output,          ///< 6x6 to 4x4 pixels
  OutputGradient,  ///< 4x4 pixels to 6x6
  FilterGradient,  ///< 6x6 to 3x3 taps
};

/// `from` and `to` point to each cell's `width` values, row by row.
void change_basis(Basis basis, const float* const* from, float* const* to, int64_t width);

}  // namespace mcr::ops::cpu
