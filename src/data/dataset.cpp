#include "data/dataset.h"

#include "core/error.h"
#include "core/log.h"
#include "data/survey.h"

namespace mcr::data {
namespace {

constexpr int kMostSubstitutes = 200;

}  // namespace

template <class Read>
std::optional<std::invoke_result_t<Read>> Dataset::attempt(size_t index, const Read& read) const {
  try {
    return read();
  } catch (const Error& error) {
    skip(index, error.what());
    return std::nullopt;
  }
}

void Dataset::skip(size_t index, const std::string& reason) const {
  const std::scoped_lock lock(mutex_);
  last_reason_ = reason;
  if (skipped_.insert(index).second) logger().warn("skipping a sample: {}", reason);
  if (2 * skipped_.size() > size()) give_up(fmt::format("more than half of its {}", size()));
}

void Dataset::give_up(std::string_view how_many) const {
  fail("{}: {} photos cannot be used; the last was {}", reader_.settings().source.images.string(), how_many,
       last_reason_);
}

Dataset::Dataset(SampleReader reader, std::vector<uint32_t> records, int64_t batch_size, Random random)
    : reader_(std::move(reader)), random_(random), samples_(std::move(records)) {
  Survey survey(reader_);
  survey.add_some(samples_);
  survey.judge();
  logger().info("{} photos in the layout {}; of {} tried, {}", size(), reader_.catalog()->layout, survey.count(),
                survey.contents());
  for (const auto& [index, reason] : survey.bad()) skip(index, reason);
  order_.emplace(
      samples_, [this](size_t index) { return attempt(index, [&] { return reader_.bucket_of(index); }); }, batch_size,
      random.fork("order"));
}

std::vector<Sample> Dataset::load(const Slice& slice) const {
  const BatchOrder::Batch batch = order_->batch(slice.step);
  std::vector<Sample> samples;
  for (int64_t place = slice.first; place < slice.first + slice.count; ++place) {
    const Random random = random_.fork("step").fork(slice.step).fork(place);
    Random substitutes = random.fork("substitute");
    std::optional<Sample> sample;
    size_t index = batch.samples[place];
    for (int tries = 0; !sample; index = samples_[substitutes.below(size())]) {
      if (++tries > kMostSubstitutes) {
        const std::scoped_lock lock(mutex_);
        give_up(fmt::format("{} random", kMostSubstitutes));
      }
      sample = attempt(index, [&] { return reader_.read(index, batch.bucket, random); });
    }
    if (random.fork("caption").chance(reader_.settings().caption_dropout)) sample->caption.clear();
    samples.push_back(*std::move(sample));
  }
  return samples;
}

}  // namespace mcr::data
