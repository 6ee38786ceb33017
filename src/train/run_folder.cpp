#include "train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <set>
#include <sstream>

#include "core/error.h"
#include "core/log.h"

namespace mcr::train {
namespace {

namespace fs = io::fs;

constexpr const char* kFormatVersion = "1";

/// Whether a run can go on after this key has changed.
bool may_change(const std::string& key) {
  static const std::set<std::string> keys{
      "output",        "train.steps",  "train.learning_rate", "train.checkpoint_every", "train.keep_checkpoints",
      "train.workers", "train.device", "train.precision",     "train.latent_cache_gb",  "mcr.branches"};
  return keys.contains(key);
}

/// "photos", "./photos" and "photos/" are the same setting.
bool same_setting(const nlohmann::json& a, const nlohmann::json& b) {
  std::error_code not_paths;
  return a == b ||
         (a.is_string() && b.is_string() && fs::equivalent(a.get<std::string>(), b.get<std::string>(), not_paths));
}

int64_t step_of(const fs::path& checkpoint) {
  return std::strtoll(checkpoint.stem().string().substr(5).c_str(), nullptr, 10);
}

}  // namespace

RunFolder::RunFolder(const LoopSettings& settings, const Config& config)
    : folder_(settings.output), config_(config), keep_(settings.keep_checkpoints) {
  std::error_code error;
  fs::create_directories(folder_ / "checkpoints", error);
  if (error) config.reject("output", fmt::format("cannot be made at {}: {}", folder_.string(), error.message()));
  lock_.emplace(folder_ / ".lock", O_RDWR | O_CREAT);
  if (flock(lock_->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse("{}: another run is using this folder", folder_.string());
  open_latest();
  if (latest_) {
    check_latest(settings);
  } else if (!checkpoints().empty()) {
    fail("{}: none of its checkpoints is whole; move them away to start again", folder_.string());
  } else if (fs::exists(model())) {
    refuse("{}: holds a model but no checkpoint to continue from; choose another output", folder_.string());
  }
}

std::vector<fs::path> RunFolder::checkpoints() const {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder_ / "checkpoints")) {
    const bool ours = file.stem().string().starts_with("step-") &&
                      file.filename() == fmt::format("step-{:08}.safetensors", step_of(file));
    if (ours) files.push_back(file);
  }
  std::ranges::sort(files, std::greater(), step_of);
  return files;
}

void RunFolder::open_latest() {
  for (const fs::path& file : checkpoints()) {
    try {
      latest_.emplace(file);
      return;
    } catch (const Error& error) {
      logger().warn("passing over a damaged checkpoint: {}", error.what());
    }
  }
}

int64_t RunFolder::latest_step() const { return latest_ ? step_of(latest_->path()) : 0; }

void RunFolder::check_latest(const LoopSettings& settings) const {
  io::Metadata metadata = latest_->metadata();
  const std::string file = latest_->path().string();
  const auto before = nlohmann::json::parse(metadata["config"], nullptr, false);
  if (metadata["mcr_checkpoint"] != kFormatVersion || !before.is_object()) {
    fail("{}: is not a checkpoint of format {}; a later release may have written it", file, kFormatVersion);
  }
  std::vector<std::string> changes;
  for (const auto& [key, value] : config_.resolved().items()) {
    if (may_change(key) || !before.contains(key) || same_setting(before[key], value)) continue;
    changes.push_back(fmt::format("{} was {} and is now {}", key, before[key].dump(), value.dump()));
  }
  if (!changes.empty())
    refuse("{}: cannot continue with other settings: {}. Choose another output for a new run", file,
           fmt::join(changes, "; "));
  if (latest_step() > settings.steps)
    config_.reject("train.steps", fmt::format("is less than the {} steps that {} has done", latest_step(), file));
}

int64_t RunFolder::resume(Optimizer& optimizer) {
  const int64_t step = latest_step();
  if (latest_) {
    optimizer.restore(*latest_);
    logger().info("continuing from {}", latest_->path().string());
    latest_.reset();
  }
  for (const fs::path& file : fs::directory_iterator(folder_ / "checkpoints")) {
    if (io::is_partial(file)) fs::remove(file);
  }
  const fs::path file = folder_ / "metrics.jsonl";
  std::istringstream lines(fs::exists(file) ? io::read_file(file) : "");
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    const auto metrics = nlohmann::json::parse(line, nullptr, false);
    if (metrics.is_object() && metrics.value("step", step + 1) <= step) kept += line + "\n";
  }
  io::write_file(file, kept);
  metrics_.emplace(file, O_WRONLY | O_APPEND);
  // Not config.yaml, which may be the user's own file.
  io::write_file(folder_ / "resolved_config.yaml", config_.resolved_yaml());
  return step;
}

void RunFolder::log(const nlohmann::ordered_json& metrics) const { metrics_->append(metrics.dump() + "\n"); }

void RunFolder::save(int64_t step, const Optimizer& optimizer) const {
  metrics_->sync();
  io::write_safetensors(folder_ / "checkpoints" / fmt::format("step-{:08}.safetensors", step), optimizer.state(),
                        {{"mcr_checkpoint", kFormatVersion}, {"config", config_.resolved().dump()}});
  int64_t kept = 0;
  for (const fs::path& file : checkpoints()) {
    // A later one is damaged, or the run would have continued from it.
    if (step_of(file) <= step && ++kept > keep_) fs::remove(file);
  }
}

}  // namespace mcr::train
