#include "data/dataset.h"

#include "core/error.h"
#include "core/log.h"
#include "core/parallel.h"

namespace mcr::data {
namespace {

constexpr size_t kTriedAtATime = 32;
constexpr size_t kMostTried = 512;
constexpr int kMostSubstitutes = 200;

}  // namespace

std::vector<uint32_t> pick(size_t size, size_t count, Random random) {
  std::vector<uint32_t> picked;
  std::set<uint32_t> seen;
  while (picked.size() < std::min(size, count)) {
    const uint32_t number = random.below(size);
    if (seen.insert(number).second) picked.push_back(number);
  }
  return picked;
}

template <class Read>
std::optional<std::invoke_result_t<Read>> Dataset::attempt(size_t index, const Read& read) const {
  try {
    return read();
  } catch (const Error& error) {
    const std::scoped_lock lock(mutex_);
    last_reason_ = error.what();
    if (skipped_.insert(index).second) logger().warn("skipping a sample: {}", last_reason_);
    if (2 * skipped_.size() > size()) give_up(fmt::format("more than half of its {}", size()));
    return std::nullopt;
  }
}

void Dataset::give_up(std::string_view how_many) const {
  fail("{}: {} photos cannot be used; the last was {}", reader_.settings().source.images.string(), how_many,
       last_reason_);
}

Dataset::Dataset(SampleReader reader, const std::vector<uint32_t>& held_out, int64_t batch_size, Random random)
    : reader_(std::move(reader)), random_(random) {
  const std::set left_out(std::from_range, held_out);
  for (size_t index = 0; index < reader_.catalog()->size(); ++index) {
    if (!left_out.contains(index)) samples_.push_back(index);
  }
  if (samples_.empty())
    refuse("{}: validation.hold_out leaves no photo to train on", reader_.settings().source.images.string());
  try_some();
  order_.emplace(
      samples_, [this](size_t index) { return attempt(index, [&] { return reader_.bucket_of(index); }); }, batch_size,
      random.fork("order"));
}

void Dataset::try_some() const {
  const DataSettings& settings = reader_.settings();
  const std::vector<uint32_t> picked = pick(size(), kMostTried, random_.fork("trial"));
  std::atomic<bool> has_caption = false;
  std::atomic<bool> has_object = false;
  const auto lacks_captions = [&] { return settings.captions && !has_caption; };
  const auto lacks_objects = [&] { return settings.own_masks && !has_object; };
  size_t tried = 0;
  // More are tried only while the answer is in doubt.
  for (const auto round : picked | std::views::chunk(kTriedAtATime)) {
    for_each_index(round.size(), [&](size_t i) {
      const size_t index = samples_[round[i]];
      attempt(index, [&] {
        if (!reader_.read(index, random_.fork("trial")).caption.empty()) has_caption = true;
        if (lacks_objects() && reader_.catalog()->record(index).objects().count > 0) has_object = true;
        return true;
      });
    });
    tried += round.size();
    if (4 * skipped_.size() <= tried && !lacks_captions() && !lacks_objects()) return;
  }
  if (2 * skipped_.size() > tried) give_up(fmt::format("more than half of {} tried", tried));
  if (lacks_captions() || lacks_objects()) {
    refuse("{}: {}, but none of {} photos tried has one", settings.source.images.string(),
           lacks_captions() ? "data.captions needs captions" : "data.own_masks needs masks", tried);
  }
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
