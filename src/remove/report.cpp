#include "remove/report.h"

#include "core/error.h"
#include "io/folders.h"

namespace mcr::removal {
namespace {

constexpr std::array kNames{"done", "skipped", "failed", "pending"};
constexpr const char* kVersionKey = "mcr_report";

}  // namespace

Report::Report(const Plan& plan, io::fs::path file) : file_(std::move(file)) {
  const bool is_taken =
      io::fs::exists(file_) &&
      !(io::fs::is_regular_file(file_) && (io::fs::is_empty(file_) || io::read_file(file_, 32).contains(kVersionKey)));
  if (is_taken || io::is_picture(file_.string()))
    refuse("{}: --report could overwrite a file that is not a report; choose another name", file_.string());
  for (const Job& job : plan.jobs) entries_[job.result] = {job.photo, job.mask};
  for (const auto& [job, error] : plan.problems) entries_[job.result] = {job.photo, "", Status::Failed, error};
}

void Report::set(const Job& job, Status status, const std::string& error) {
  Entry& entry = entries_.at(job.result);
  entry.status = status;
  entry.error = error;
}

size_t Report::count(Status status) const {
  return std::ranges::count(std::views::values(entries_), status, &Entry::status);
}

void Report::write() const {
  if (file_.empty()) return;
  using Json = nlohmann::ordered_json;
  Json report = {{kVersionKey, 1}};
  for (const auto& [index, name] : std::views::enumerate(kNames)) report[name] = count(static_cast<Status>(index));
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  for (const auto& [result, entry] : entries_) {
    report["photos"].push_back({{"photo", entry.photo},
                                {"mask", or_null(entry.mask)},
                                {"result", result},
                                {"status", kNames[std::to_underlying(entry.status)]},
                                {"error", or_null(entry.error)}});
  }
  io::write_file(file_, report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");  // names need not be UTF-8
}

}  // namespace mcr::removal
