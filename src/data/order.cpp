#include "data/order.h"

#include <ranges>

#include "core/error.h"
#include "core/parallel.h"

namespace mcr::data {
namespace {

constexpr int64_t kMinWindowSamples = 8192;
constexpr int64_t kMinWindowSteps = 256;

}  // namespace

BatchOrder::BatchOrder(std::vector<uint32_t> samples, BucketOf bucket_of, int64_t batch_size, Random random)
    : samples_(std::move(samples)),
      bucket_of_(std::move(bucket_of)),
      batch_size_(batch_size),
      random_(random),
      windows_per_epoch_(
          std::max<int64_t>(1, std::ssize(samples_) / std::max(kMinWindowSamples, kMinWindowSteps * batch_size))),
      steps_per_window_((std::ssize(samples_) - 1) / (windows_per_epoch_ * batch_size) + 1) {
  if (windows_per_epoch_ > 1) return;
  all_members_ = sort_into_buckets(samples_);
  steps_per_window_ = std::ssize(deal_window(0));
}

BatchOrder::Members BatchOrder::sort_into_buckets(std::span<const uint32_t> samples) const {
  std::vector<std::optional<cv::Size>> buckets(samples.size());
  for_each_index(samples.size(), [&](size_t i) { buckets[i] = bucket_of_(samples[i]); });
  Members members;
  for (const auto& [sample, bucket] : std::views::zip(samples, buckets)) {
    if (bucket) members[{bucket->width, bucket->height}].push_back(sample);
  }
  if (members.empty()) fail("none of {} photos in a row can be used", samples.size());
  return members;
}

BatchOrder::Deal BatchOrder::deal(Members members, Random random) const {
  Deal batches;
  for (auto& [bucket, samples] : members) {
    random.shuffle(samples);
    for (size_t first = 0; first < samples.size(); first += batch_size_) {
      Batch& batch = batches.emplace_back(cv::Size(bucket.first, bucket.second));
      for (size_t i = first; i < first + batch_size_; ++i) batch.samples.push_back(samples[i % samples.size()]);
    }
  }
  random.shuffle(batches);
  return batches;
}

BatchOrder::Deal BatchOrder::deal_window(int64_t window) const {
  if (windows_per_epoch_ == 1) return deal(all_members_, random_.fork(window));
  std::vector<uint32_t> shuffled = samples_;
  random_.fork("epoch").fork(window / windows_per_epoch_).shuffle(shuffled);
  const auto edge = [&](int64_t part) { return shuffled.begin() + part * std::ssize(shuffled) / windows_per_epoch_; };
  const int64_t part = window % windows_per_epoch_;
  return deal(sort_into_buckets({edge(part), edge(part + 1)}), random_.fork(window));
}

BatchOrder::Batch BatchOrder::batch(int64_t step) const {
  const int64_t window = step / steps_per_window_;
  std::shared_future<Deal> dealt;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(recent_, [&](const auto& item) { return std::abs(item.first - window) > 2; });
    const auto begin = [&](int64_t which, std::launch when) {
      if (!recent_.contains(which)) recent_[which] = std::async(when, [this, which] { return deal_window(which); });
    };
    begin(window, std::launch::deferred);
    if (windows_per_epoch_ > 1 && 2 * (step % steps_per_window_) > steps_per_window_)
      begin(window + 1, std::launch::async);
    dealt = recent_[window];
  }
  return dealt.get()[step % steps_per_window_ % dealt.get().size()];
}

}  // namespace mcr::data
