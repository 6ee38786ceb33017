#pragma once

#include <map>
#include <mutex>
#include <opencv2/core.hpp>
#include <vector>

#include "core/random.h"

namespace mcr::data {

/// The size that a photo trains at: `width` wide, and the nearest of a ladder of heights from half to twice that.
/// The heights are multiples of `multiple`.
cv::Size bucket_for(cv::Size photo, int width, int multiple);

/// How a photo is brought into its bucket: scaled to cover it, and cropped about the centre.
struct Framing {
  Framing(cv::Size photo, cv::Size bucket);

  cv::Size scaled;
  cv::Rect crop;
};

/// Deals samples into batches that each come from one bucket. In an epoch every sample appears, and a bucket's short
/// last batch is filled from its own samples. A step's batch depends on the seed and the step alone.
class BatchOrder {
 public:
  /// `buckets` has each sample's bucket.
  BatchOrder(const std::vector<cv::Size>& buckets, int64_t batch_size, Random random);

  /// The indices of the samples. Steps count from 0.
  std::vector<size_t> batch(int64_t step) const;
  size_t bucket_count() const { return members_.size(); }

 private:
  using Epoch = std::vector<std::vector<size_t>>;
  Epoch deal(int64_t epoch) const;

  std::map<std::pair<int, int>, std::vector<size_t>> members_;
  size_t batch_size_;
  int64_t batches_per_epoch_;
  Random random_;
  mutable std::mutex mutex_;
  mutable std::map<int64_t, Epoch> recent_;
};

}  // namespace mcr::data
