#pragma once

#include "ranks/group.h"
#include "train/flat_layout.h"
#include "train/objective.h"

namespace mcr::train {

/// A step's gradients, summed in float32 over its backward passes and over the ranks. A bucket is added as soon as a
/// pass has finished its tensors, and in the step's last pass it then goes to the other ranks, while the pass goes on.
class GradientSum {
 public:
  GradientSum(const FlatLayout& layout, ranks::Group& group);
  ~GradientSum();
  GradientSum(const GradientSum&) = delete;
  GradientSum& operator=(const GradientSum&) = delete;

  /// `pass` is Last for the step's last. After that, this rank's part of each bucket holds the sum over all ranks,
  /// and the next pass begins a new sum.
  void backward(const Tensor& loss, Pass pass);

  /// Says whether the next pass begins a new sum. This also makes up for passes that were replayed or broken off.
  void begin_batch(bool is_first);

  /// Between steps, it is free for other use.
  const Tensor& buffer() const { return buffer_; }

 private:
  void on_gradient(size_t bucket);
  void add_bucket(size_t bucket);

  const FlatLayout& layout_;
  ranks::Group& group_;
  Tensor buffer_;
  std::vector<Tensor> buckets_, sums_;
  bool is_empty_ = true;
  Pass pass_ = Pass::Last;
  std::vector<size_t> awaited_;  // tensors of each bucket, in this pass
  size_t unfinished_ = 0;        // buckets; all ranks finish them from the last to the first
};

}  // namespace mcr::train
