#include "train/data_check.h"

#include <ranges>

#include "core/error.h"
#include "core/log.h"
#include "data/survey.h"
#include "eval/sheet.h"
#include "io/photo.h"
#include "train/run_data.h"

namespace mcr::train {
namespace {

constexpr size_t kShown = 8;
constexpr int kTile = 256;
constexpr size_t kReadAtATime = 512;

/// Adds the survey's findings to the report.
void add_to(DataReport& report, const data::Survey& survey, const data::SampleReader& reader) {
  const data::Source& source = reader.settings().source;
  const auto say = [&](const std::string& line) { report.text += line + "\n"; };
  say(fmt::format("{}: {}, in the layout {}", source.section, source.images.string(), reader.catalog()->layout));
  say(fmt::format("  {} photos: {} usable, {} bad", survey.count(), survey.count() - survey.bad().size(),
                  survey.bad().size()));
  say("  " + survey.contents());
  for (const auto& [size, members] : survey.buckets())
    say(fmt::format("  bucket {}x{}: {}", size.first, size.second, members));
  for (const std::string& reason : reader.catalog()->damage) say("  bad: " + reason);
  for (const std::string& reason : std::views::values(survey.bad())) say("  bad: " + reason);
  try {
    survey.judge();
  } catch (const Error& error) {
    say(fmt::format("  training would stop: {}", error.what()));
    report.usable = false;
  }
}

/// Empty if no sample is usable.
cv::Mat sheet_of(const Plan& plan, const RunData& data, const data::Survey& survey) {
  const data::SampleReader& reader = data.training;
  const Random random = plan.settings.random.fork("check");
  std::vector<uint32_t> shown = data::pick(data.trained.size(), kShown + survey.bad().size(), random);
  for (uint32_t& place : shown) place = data.trained[place];
  std::erase_if(shown, [&](size_t index) { return survey.bad().contains(index); });
  shown.resize(std::min(shown.size(), kShown));
  std::optional<eval::Sheet> sheet;
  for (int column = 0; const uint32_t index : shown) {
    const data::Sample sample = reader.read(index, random.fork(index));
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
  const RunData data(plan, multiple_for(*plan.recipe));
  DataReport report;
  data::Survey training(data.training);
  for (const auto some : data.trained | std::views::chunk(kReadAtATime)) {
    training.add(some);
    on_progress(training.count(), data.trained.size());
  }
  add_to(report, training, data.training);
  if (!data.validated.empty()) {
    data::Survey validation(data.validation);
    validation.add(data.validated);
    add_to(report, validation, data.validation);
  }
  if (const cv::Mat sheet = sheet_of(plan, data, training); !sheet.empty()) {
    io::write_png(plan.settings.output / "data-check.png", sheet);
    report.text += fmt::format("samples with their masks: {}\n", (plan.settings.output / "data-check.png").string());
  }
  return report;
}

}  // namespace mcr::train
