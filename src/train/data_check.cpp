#include "train/data_check.h"

#include "core/error.h"
#include "core/log.h"
#include "core/parallel.h"
#include "eval/sheet.h"
#include "io/photo.h"
#include "train/run_data.h"

namespace mcr::train {
namespace {

constexpr size_t kShown = 8;
constexpr int kTile = 256;
constexpr size_t kReadAtATime = 512;

struct Tally {
  /// Reads the record as training would, and all its masks.
  void add(const data::SampleReader& reader, size_t index) {
    try {
      const data::Sample sample = reader.read(index, Random(index));
      const data::Record record = reader.catalog()->record(index);
      const data::Objects objects = record.objects();
      if (objects.count > 1 && reader.settings().own_masks)
        objects.draw(0, objects.count, io::photo_size(record.image));
      const std::scoped_lock lock(mutex);
      ++buckets[{sample.image.cols, sample.image.rows}];
      with_masks += objects.count > 0 ? 1 : 0;
      with_targets += record.target ? 1 : 0;
      with_captions += sample.caption.empty() ? 0 : 1;
      without_hole += cv::hasNonZero(sample.hole) ? 0 : 1;
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      bad[index] = error.what();
    }
  }

  std::string report(const data::SampleReader& reader, size_t count) const {
    const data::Catalog& catalog = *reader.catalog();
    const data::Source& source = reader.settings().source;
    std::string text = fmt::format("{}: {}, in the layout {}\n  {} photos: {} usable, {} bad\n", source.section,
                                   source.images.string(), catalog.layout, count, count - bad.size(), bad.size());
    text += fmt::format("  {} with masks, {} with targets, {}\n", with_masks, with_targets,
                        reader.settings().captions ? fmt::format("{} with captions", with_captions)
                                                   : "captions not read (data.captions)");
    if (without_hole > 0) text += fmt::format("  {} get an empty hole\n", without_hole);
    for (const auto& [size, members] : buckets)
      text += fmt::format("  bucket {}x{}: {}\n", size.first, size.second, members);
    for (const std::string& reason : catalog.damage) text += fmt::format("  bad: {}\n", reason);
    for (const std::string& reason : std::views::values(bad)) text += fmt::format("  bad: {}\n", reason);
    return text;
  }

  std::mutex mutex;
  std::map<std::pair<int, int>, size_t> buckets;
  std::map<size_t, std::string> bad;
  size_t with_masks = 0, with_targets = 0, with_captions = 0, without_hole = 0;
};

/// Empty if no sample is usable.
cv::Mat sheet_of(const Plan& plan, const data::SampleReader& reader, const Tally& tally) {
  const Random random = plan.settings.random.fork("check");
  std::vector<uint32_t> shown = data::pick(reader.catalog()->size(), kShown + tally.bad.size(), random);
  std::erase_if(shown, [&](size_t index) { return tally.bad.contains(index); });
  shown.resize(std::min(shown.size(), kShown));
  std::optional<eval::Sheet> sheet;
  for (int column = 0; const uint32_t index : shown) {
    const data::Sample sample = reader.read(index, reader.bucket_of(index), random.fork(index));
    std::vector<std::string> labels{"photo", "target"};
    std::vector<cv::Mat> pictures{sample.image, sample.target};
    for (const auto& [name, mask] : plan.recipe->masks(sample, reader.settings())) {
      labels.push_back(name);
      pictures.push_back(eval::marked(sample.image, mask));
    }
    if (!sheet) sheet.emplace(labels, shown.size(), kTile);
    for (int row = 0; const cv::Mat& picture : pictures) sheet->put(row++, column, picture);
    ++column;
  }
  return sheet ? sheet->page : cv::Mat();
}

/// Data is often checked before the base is downloaded.
int64_t multiple_for(const Recipe& recipe) {
  constexpr int64_t kOfSdxl = 8;
  try {
    return recipe.multiple();
  } catch (const Error& error) {
    logger().warn("checking the data as for SDXL, but training cannot start yet: {}", error.what());
    return kOfSdxl;
  }
}

}  // namespace

DataReport check_data(const Plan& plan, const std::function<void(size_t, size_t)>& on_progress) {
  const int64_t multiple = multiple_for(*plan.recipe);
  plan.settings.data.check(plan.config, multiple);
  const RunData data(plan.settings, multiple);
  const size_t count = data.training.catalog()->size();
  Tally tally;
  for (size_t done = 0; done < count;) {
    const size_t now = std::min(kReadAtATime, count - done);
    for_each_index(now, [&](size_t i) { tally.add(data.training, done + i); });
    on_progress(done += now, count);
  }
  DataReport report{tally.report(data.training, count), 2 * tally.bad.size() <= count};
  if (!data.held_out.empty()) {
    report.text += fmt::format("validation: {} of these are held out\n", data.held_out.size());
  } else if (!data.validated.empty()) {
    Tally validation;
    for_each_index(data.validated.size(), [&](size_t i) { validation.add(data.validation, data.validated[i]); });
    report.text += validation.report(data.validation, data.validated.size());
  }
  if (const cv::Mat sheet = sheet_of(plan, data.training, tally); !sheet.empty()) {
    io::write_png(plan.settings.output / "data-check.png", sheet);
    report.text += fmt::format("samples with their masks: {}\n", (plan.settings.output / "data-check.png").string());
  }
  if (!report.usable) report.text += "more than half of the photos cannot be used, so training would stop\n";
  return report;
}

}  // namespace mcr::train
