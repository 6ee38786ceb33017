#include "data/survey.h"

#include <numeric>
#include <ranges>
#include <set>

#include "core/error.h"
#include "core/parallel.h"
#include "io/photo.h"

namespace mcr::data {
namespace {

constexpr size_t kTriedAtATime = 32;
constexpr size_t kMostTried = 512;

/// Whether it is black and a few flat colours.
bool looks_like_a_mask(const cv::Mat& rgb) {
  constexpr int kGrid = 32;
  constexpr int kColours = 4;
  std::map<int, int> counts{{0, 0}};
  for (int i = 0; i < kGrid * kGrid; ++i) {
    const auto& pixel = rgb.at<cv::Vec3b>(i / kGrid * rgb.rows / kGrid, i % kGrid * rgb.cols / kGrid);
    ++counts[(pixel[0] / 8 * 32 + pixel[1] / 8) * 32 + pixel[2] / 8];
  }
  auto largest = counts | std::views::values | std::ranges::to<std::vector>();
  std::ranges::sort(largest, std::greater());
  return counts[0] > 0.05 * kGrid * kGrid &&
         std::ranges::fold_left(largest | std::views::take(kColours), 0, std::plus()) > 0.85 * kGrid * kGrid;
}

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

void Survey::add(size_t index) {
  try {
    const Sample sample = reader_.read(index, Random(index));
    const Record record = reader_.catalog()->record(index);
    const Objects objects = record.objects();
    // The sample had only one of them.
    if (objects.count > 1 && reader_.settings().own_masks) objects.draw(0, objects.count, io::photo_size(record.image));
    const bool like_a_mask = objects.count == 0 && looks_like_a_mask(sample.image);
    const std::scoped_lock lock(mutex_);
    ++usable_;
    ++buckets_[{sample.image.cols, sample.image.rows}];
    with_masks_ += objects.count > 0 ? 1 : 0;
    with_targets_ += record.target ? 1 : 0;
    with_captions_ += sample.caption.empty() ? 0 : 1;
    without_hole_ += cv::hasNonZero(sample.hole) ? 0 : 1;
    like_masks_ += like_a_mask ? 1 : 0;
    if (like_a_mask) like_a_mask_ = std::max(like_a_mask_, record.image.name());
  } catch (const Error& error) {
    const std::scoped_lock lock(mutex_);
    bad_[index] = error.what();
  }
}

void Survey::add(std::span<const uint32_t> records) {
  for_each_index(records.size(), [&](size_t i) { add(records[i]); });
}

void Survey::add_some(std::span<const uint32_t> records) {
  std::vector<uint32_t> picked = pick(records.size(), kMostTried, Random(0));
  for (uint32_t& place : picked) place = records[place];
  for (const auto round : picked | std::views::chunk(kTriedAtATime)) {
    add(round);
    if (4 * (bad_.size() + without_hole_) <= count() && 16 * like_masks_ <= usable_ && lack().empty()) return;
  }
}

std::string Survey::lack() const {
  if (reader_.settings().captions && with_captions_ == 0) return "data.captions needs captions";
  return reader_.settings().own_masks && with_masks_ == 0 ? "data.own_masks needs masks" : "";
}

void Survey::judge() const {
  const Source& source = reader_.settings().source;
  const std::string place = source.images.string();
  if (2 * bad_.size() > count())
    fail("{}: more than half of {} photos tried cannot be used, such as {}", place, count(), bad_.begin()->second);
  if (2 * without_hole_ > usable_) {
    fail("{}: {} of {} photos tried get no hole: their masks are empty or leave no room; see data.invert_masks", place,
         without_hole_, usable_);
  }
  if (source.layout == "auto" && 6 * std::min(like_masks_, usable_ - like_masks_) > usable_) {
    refuse(
        "{0}: {1} of {2} photos tried look like masks, such as {3}. Give {4}.images and {4}.masks a folder each, or "
        "set {4}.layout to {5} if all are photos",
        place, like_masks_, usable_, like_a_mask_, source.section, reader_.catalog()->layout);
  }
  if (!lack().empty())
    refuse("{}: {}, but in the layout {}, none of {} photos tried has one", place, lack(), reader_.catalog()->layout,
           usable_);
}

std::string Survey::contents() const {
  return fmt::format("{} with masks, {} with targets, {}{}", with_masks_, with_targets_,
                     reader_.settings().captions ? fmt::format("{} with captions", with_captions_)
                                                 : "captions not read (data.captions)",
                     without_hole_ > 0 ? fmt::format(", {} with an empty hole", without_hole_) : "");
}

}  // namespace mcr::data
