#pragma once

#include <functional>

#include "core/tensor.h"

namespace mcr::nn {

/// While one that is on lives, this thread's recomputable blocks keep only their inputs, and run forward again in the
/// backward pass. The gradients are the same.
class Recomputation {
 public:
  explicit Recomputation(bool on);
  ~Recomputation();
  Recomputation(const Recomputation&) = delete;
  Recomputation& operator=(const Recomputation&) = delete;

  static bool is_on();

 private:
  bool before_;
};

using Block = std::function<Tensor(const std::vector<Tensor>& inputs)>;

/// `block(inputs)`. Apart from its weights, whatever needs a gradient must be among the inputs, which may be undefined.
/// What the block refers to must live until the backward pass.
Tensor recomputable(const Block& block, const std::vector<Tensor>& inputs);

}  // namespace mcr::nn
