#pragma once

#include "ops/fused.h"

// Products in e4m3, which has three bits after the point. The CPU rounds in the same way and then multiplies in
// float32, which shows the cost in quality and gains nothing.
namespace mcr::ops {

/// Rounded, with the largest finite value for what is beyond it.
Tensor to_fp8(const Tensor& x);

/// A frozen linear layer's weight, scaled to fill e4m3's range.
class Fp8Weight {
 public:
  /// weight: [out, in], both multiples of 16. It is kept only if gradients will pass through the layer.
  Fp8Weight(const Tensor& weight, bool passes_gradients);

  /// The layer's result for a LayerNorm's output, which needs no scale of its own. `bias` may be undefined.
  /// The gradient is that of the exact layer.
  Tensor operator()(const Normed& x, const Tensor& bias) const;

 private:
  Tensor scale_, one_, values_, exact_;
};

}  // namespace mcr::ops
