#include "train/run_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <sstream>

#include "io/photo.h"

namespace mcr::train {

StepLines::StepLines(const io::fs::path& file, std::string stage, int64_t step) : stage_(std::move(stage)) {
  std::istringstream lines(io::fs::exists(file) ? io::read_file(file) : "");
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    const auto values = nlohmann::json::parse(line, nullptr, false);
    if (!values.is_object()) continue;
    const bool is_own = values.value("stage", "") == stage_;
    if (is_own && values.value("step", step + 1) > step) continue;
    kept += line + "\n";
    if (is_own) last_step_ = values["step"];
  }
  io::write_file(file, kept);
  file_.emplace(file, O_WRONLY | O_APPEND);
}

void StepLines::add(int64_t step, const nlohmann::ordered_json& values) {
  nlohmann::ordered_json line = {{"step", last_step_ = step}};
  if (!stage_.empty()) line["stage"] = stage_;
  line.update(values);
  file_->append(line.dump() + "\n");
}

RunLog::RunLog(const io::fs::path& folder, const std::string& stage, int64_t step, bool validates)
    : folder_(folder),
      sheet_suffix_(stage.empty() ? "" : "-" + stage),
      steps_(folder / "metrics.jsonl", stage, step),
      events_(folder / "tensorboard" / stage, step + 1) {
  const io::fs::path file = folder / "validation.jsonl";
  if (validates || io::fs::exists(file)) validation_.emplace(file, stage, step);
}

void RunLog::add_step(int64_t step, double learning_rate, const Metrics& metrics, bool skipped) {
  nlohmann::ordered_json line = {{"learning_rate", learning_rate}};
  line.update(metrics);
  if (!skipped) events_.add_scalars(step, "train/", line);
  if (skipped) line["skipped"] = true;
  steps_.add(step, line);
}

void RunLog::add_validation(int64_t step, const Metrics& scores, const cv::Mat& sheet) {
  if (!sheet.empty()) {
    io::write_png(folder_ / "validation" / fmt::format("step-{:08}{}.png", step, sheet_suffix_), sheet);
    events_.add_picture(step, "validation/sheet", sheet);
  }
  events_.add_scalars(step, "validation/", scores);
  validation_->add(step, scores);
}

}  // namespace mcr::train
