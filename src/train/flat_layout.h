#pragma once

#include "nn/weights.h"

namespace mcr::train {

/// Where each trained tensor lies in a flat buffer. The buffer is cut into buckets of whole tensors, which the ranks
/// exchange one at a time, and each bucket divides evenly among the ranks.
class FlatLayout {
 public:
  /// A bucket ends with the tensor that brings it to `bucket_size` values.
  FlatLayout(const nn::Parameters& parameters, int64_t bucket_size, int ranks);

  struct Bucket {
    size_t first = 0, last = 0;  ///< its tensors are first..last-1
    int64_t offset = 0, size = 0;
  };

  int64_t size() const { return buckets_.back().offset + buckets_.back().size; }
  const std::vector<nn::Parameter>& parameters() const { return parameters_; }
  const std::vector<Bucket>& buckets() const { return buckets_; }

  /// One view for each bucket, of a whole buffer or of one that holds a rank's part of each bucket.
  std::vector<Tensor> by_bucket(const Tensor& flat) const;
  /// One view for each trained tensor, with its shape and strides.
  std::vector<Tensor> by_parameter(const Tensor& flat) const;
  /// Views by the names in the model's file.
  Tensors by_name(const Tensor& flat) const;

 private:
  const std::vector<nn::Parameter>& parameters_;
  std::vector<int64_t> offsets_;
  std::vector<Bucket> buckets_;
};

}  // namespace mcr::train
