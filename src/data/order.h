#pragma once

#include <functional>
#include <future>
#include <map>
#include <opencv2/core.hpp>
#include <optional>
#include <span>

#include "core/random.h"

namespace mcr::data {

/// Deals samples into batches that each come from one bucket. A bucket's short last batch is filled from its own
/// samples. A step's batch depends on the seed and the step alone.
///
/// In a small set, an epoch shows every sample. A large set is shuffled and cut into windows, so that only one window's
/// headers must be read before a step. For any step to be found at once, each window has the same number of steps, and
/// the batches beyond that (at most one for each bucket) are left out of that epoch.
class BatchOrder {
 public:
  /// None for a sample that cannot be used. It is called from several threads.
  using BucketOf = std::function<std::optional<cv::Size>(size_t sample)>;

  BatchOrder(std::vector<uint32_t> samples, BucketOf bucket_of, int64_t batch_size, Random random);

  struct Batch {
    cv::Size bucket;
    std::vector<size_t> samples;
  };
  /// Steps count from 0. Safe to call from several threads.
  Batch batch(int64_t step) const;

 private:
  using Members = std::map<std::pair<int, int>, std::vector<size_t>>;
  using Deal = std::vector<Batch>;

  Members sort_into_buckets(std::span<const uint32_t> samples) const;
  Deal deal(Members members, Random random) const;
  /// Windows count on through the epochs.
  Deal deal_window(int64_t window) const;

  std::vector<uint32_t> samples_;
  BucketOf bucket_of_;
  int64_t batch_size_;
  Random random_;
  int64_t windows_per_epoch_;
  int64_t steps_per_window_;
  Members all_members_;  // of a small set
  mutable std::mutex mutex_;
  mutable std::map<int64_t, std::shared_future<Deal>> recent_;
};

}  // namespace mcr::data
