#include "data/buckets.h"

#include <algorithm>

namespace mcr::data {

cv::Size bucket_for(cv::Size photo, int width, int multiple) {
  const int rung = multiple * std::max(1, width / 16 / multiple);
  const double height = width * std::clamp(1 / photo.aspectRatio(), 0.5, 2.0);
  // The ladder passes through the square.
  return {width, std::max(multiple, width + rung * cvRound((height - width) / rung))};
}

Framing::Framing(cv::Size photo, cv::Size bucket) {
  const double scale =
      std::max(static_cast<double>(bucket.width) / photo.width, static_cast<double>(bucket.height) / photo.height);
  scaled = {cvRound(photo.width * scale), cvRound(photo.height * scale)};
  crop = {cv::Point((scaled.width - bucket.width) / 2, (scaled.height - bucket.height) / 2), bucket};
}

BatchOrder::BatchOrder(const std::vector<cv::Size>& buckets, int64_t batch_size, Random random)
    : batch_size_(batch_size), random_(random) {
  for (size_t i = 0; i < buckets.size(); ++i) members_[{buckets[i].width, buckets[i].height}].push_back(i);
  batches_per_epoch_ = std::ssize(recent_[0] = deal(0));
}

BatchOrder::Epoch BatchOrder::deal(int64_t epoch) const {
  Random random = random_.fork(epoch);
  Epoch batches;
  for (auto [bucket, samples] : members_) {
    random.shuffle(samples);
    for (size_t first = 0; first < samples.size(); first += batch_size_) {
      std::vector<size_t>& batch = batches.emplace_back();
      for (size_t i = first; i < first + batch_size_; ++i) batch.push_back(samples[i % samples.size()]);
    }
  }
  random.shuffle(batches);
  return batches;
}

std::vector<size_t> BatchOrder::batch(int64_t step) const {
  const int64_t epoch = step / batches_per_epoch_;
  const std::scoped_lock lock(mutex_);
  if (!recent_.contains(epoch)) {
    std::erase_if(recent_, [&](const auto& item) { return std::abs(item.first - epoch) > 1; });
    recent_[epoch] = deal(epoch);
  }
  return recent_[epoch][step % batches_per_epoch_];
}

}  // namespace mcr::data
