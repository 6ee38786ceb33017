#include "data/order.h"

#include <set>

#include "support.h"

namespace mcr::data {
namespace {

std::vector<uint32_t> up_to(uint32_t count) { return std::views::iota(0U, count) | std::ranges::to<std::vector>(); }

TEST(BatchOrder, AnEpochShowsEverySampleInBatchesOfOneBucket) {
  for (int trial = 0; trial < 30; ++trial) {
    Random random(trial);
    const int batch_size = random.between(1, 6);
    std::vector<cv::Size> buckets(random.between(1, 50));
    std::map<int, int> counts;
    for (cv::Size& bucket : buckets) ++counts[(bucket = {8, random.below(4)}).height];
    int64_t steps = 0;
    for (const auto& [height, count] : counts) steps += (count + batch_size - 1) / batch_size;

    const auto make = [&] {
      return BatchOrder(up_to(buckets.size()), [&](size_t i) { return buckets[i]; }, batch_size, random);
    };
    const BatchOrder order = make();
    std::set<size_t> seen;
    for (int64_t step = 3 * steps; step < 4 * steps; ++step) {
      const auto [bucket, samples] = order.batch(step);
      EXPECT_EQ(samples, make().batch(step).samples);
      EXPECT_THAT(samples, testing::SizeIs(batch_size));
      for (const size_t index : samples) EXPECT_EQ(buckets[index], bucket);
      seen.insert_range(samples);
    }
    EXPECT_EQ(seen.size(), buckets.size());
  }
}

TEST(BatchOrder, ALargeSetIsReadAWindowAtATime) {
  constexpr int kCount = 100'000;
  constexpr int kBatch = 16;
  std::atomic<int> headers_read = 0;
  const auto bucket_of = [](size_t i) { return i % 100 == 0 ? std::nullopt : std::optional(cv::Size(8, i % 13)); };
  const auto make = [&] {
    return BatchOrder(up_to(kCount), [&](size_t i) { return ++headers_read, bucket_of(i); }, kBatch, Random(0));
  };
  const std::vector<size_t> late = make().batch(kCount / kBatch + 3).samples;
  EXPECT_LT(headers_read, kCount / 5);

  const BatchOrder order = make();
  std::set<size_t> seen;
  for (int64_t step = 0; step < 3 * kCount / kBatch; ++step) {
    const auto [bucket, samples] = order.batch(step);
    for (const size_t index : samples) ASSERT_EQ(bucket_of(index), bucket);
    seen.insert_range(samples);
    if (step == kCount / kBatch) {
      EXPECT_GT(seen.size(), 0.98 * kCount);
    }
  }
  EXPECT_NEAR(seen.size(), 0.99 * kCount, 2);  // what one epoch leaves out, the next ones show
  EXPECT_EQ(order.batch(kCount / kBatch + 3).samples, late);
}

}  // namespace
}  // namespace mcr::data
