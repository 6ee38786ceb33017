#include "train/checkpoint.h"

#include <set>

#include "core/error.h"
#include "core/log.h"

namespace mcr::train {
namespace {

constexpr int kFormatVersion = 2;
constexpr const char* kChecksum = "checksum";

/// A sum, so the order of its terms does not matter.
uint64_t checksum_term(std::string_view name, std::string_view bytes) { return hash64(bytes, hash64(name, 0)); }

uint64_t checksum_of(const io::Metadata& metadata) {
  uint64_t sum = 0;
  for (const auto& [key, value] : metadata) sum += key == "format" ? 0 : checksum_term(key, value);
  return sum;
}

/// Whether a run can go on after this key has changed.
bool may_change(const std::string& key, const nlohmann::json& before) {
  static const std::set<std::string> keys{"output",
                                          "stage",
                                          "pretrained",
                                          "train.steps",
                                          "train.learning_rate",
                                          "train.bucket_mb",
                                          "train.checkpoint_every",
                                          "train.keep_checkpoints",
                                          "train.save_in_background",
                                          "train.recompute",
                                          "train.cuda_graphs",
                                          "train.workers",
                                          "train.device",
                                          "train.precision",
                                          "train.hang_timeout",
                                          "train.latent_cache_gb",
                                          "data.layout",
                                          "bridge.sampler",
                                          "mcr.sample_one",
                                          "mcr.branches"};
  if (key == "train.ema_decay") return before == 0;
  return keys.contains(key) || (key.starts_with("validation.") && key != "validation.hold_out");
}

/// A stage does not depend on the others' sections, and its own length and rate may change as the run's may.
bool may_change_in(const std::string& stage, const std::string& key, const Plan& plan) {
  const auto is_other = [&](const Stage& one) { return one.name != stage && key.starts_with(one.name + "."); };
  return std::ranges::any_of(plan.recipe->stages(), is_other) || key == stage + ".steps" ||
         key == stage + ".step_share" || key == stage + ".learning_rate";
}

/// "photos", "./photos" and "photos/" are the same setting.
bool same_setting(const nlohmann::json& a, const nlohmann::json& b) {
  std::error_code not_paths;
  return a == b ||
         (a.is_string() && b.is_string() && io::fs::equivalent(a.get<std::string>(), b.get<std::string>(), not_paths));
}

/// Whether this part of the data is gone from its old place, and has a new one.
bool has_moved(const std::string& key, const nlohmann::json& before, const nlohmann::json& now) {
  static const std::set<std::string> keys{"data.images", "data.masks", "data.targets", "data.annotations"};
  std::error_code unreadable;
  const auto is_set = [](const nlohmann::json& path) { return !path.get<std::string>().empty(); };
  return keys.contains(key) && is_set(before) && is_set(now) && !io::fs::exists(before.get<std::string>(), unreadable);
}

}  // namespace

void Checkpoint::write(const io::fs::path& file, io::LazyTensors state, const Config& config,
                       const Circumstances& now) {
  const io::Metadata metadata{{"mcr_checkpoint", std::to_string(kFormatVersion)},
                              {"config", config.resolved().dump()},
                              {"ranks", std::to_string(now.ranks)},
                              {"data", now.data}};
  uint64_t sum = checksum_of(metadata);
  for (io::LazyTensor& tensor : state) {
    tensor.get = [&sum, name = tensor.name, get = std::move(tensor.get)] {
      Tensor plain = get().contiguous().cpu();
      sum += checksum_term(name, bytes_of(plain));
      return plain;
    };
  }
  // As bytes, it is written last.
  state.push_back({kChecksum, {sizeof sum}, at::kByte, [&] { return at::from_blob(&sum, {sizeof sum}, at::kByte); }});
  io::write_safetensors(file, std::move(state), metadata);
}

Checkpoint::Checkpoint(const io::fs::path& file) : file_(file) {
  io::Metadata metadata = file_.metadata();
  const int64_t version = std::strtoll(metadata["mcr_checkpoint"].c_str(), nullptr, 10);
  config_ = nlohmann::json::parse(metadata["config"], nullptr, false);
  if (version > kFormatVersion)
    refuse("{}: has format {}, and this release reads up to {}; use a later one", file.string(), version,
           kFormatVersion);
  if (version < 1 || !config_.is_object()) fail("{}: its metadata is not a checkpoint's", file.string());
  if (version == 1 && !file_.contains(kChecksum)) {  // one rank wrote it, and its config lacks these keys
    config_.update(R"({"data.annotations": "", "data.invert_masks": false, "data.captions": false,
                       "validation.hold_out": 0})"_json);
    return;
  }
  uint64_t sum = checksum_of(file_.metadata());
  for (const auto& [name, tensor] : file_.all()) sum += name == kChecksum ? 0 : checksum_term(name, bytes_of(tensor));
  if (bytes_of(file_.get(kChecksum)) != bytes_at(&sum, sizeof sum)) fail("{}: its checksum is wrong", file.string());
  then_ = {std::stoi(metadata["ranks"]), metadata["data"]};
}

void Checkpoint::check_fit(const Plan& plan, const Circumstances& now) const {
  const int64_t batch =
      config_.value("train.batch_size", 1) * config_.value("train.accumulation", int64_t{1}) * then_.ranks;
  const int64_t new_batch = plan.settings.global_batch(now.ranks);
  const bool batch_may_change = batch == new_batch || now.ranks != then_.ranks;
  std::vector<std::string> changes;
  for (const auto& [key, value] : plan.config.resolved().items()) {
    if (!config_.contains(key) || may_change(key, config_[key]) || same_setting(config_[key], value)) continue;
    if (may_change_in(now.stage, key, plan)) continue;
    if (batch_may_change && (key == "train.batch_size" || key == "train.accumulation")) continue;
    if (then_.data == now.data && has_moved(key, config_[key], value)) continue;
    changes.push_back(fmt::format("{} was {} and is now {}", key, config_[key].dump(), value.dump()));
  }
  if (!changes.empty()) {
    refuse("{}: cannot continue with other settings: {}. Choose another output for a new run", file_.path().string(),
           fmt::join(changes, "; "));
  }
  if (batch != new_batch) {
    logger().warn(
        "an update had {} photos on {} rank(s), and now has {} on {}; train.batch_size and train.accumulation can "
        "keep it the same",
        batch, then_.ranks, new_batch, now.ranks);
  }
  if (!then_.data.empty() && then_.data != now.data)
    logger().warn("the data had {} and now has {}, so the run goes on in another order", then_.data, now.data);
}

}  // namespace mcr::train
