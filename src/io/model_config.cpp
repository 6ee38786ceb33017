#include "io/model_config.h"

namespace mcr::io {
namespace {

constexpr int64_t kMaxSize = 1 << 24;

bool is_size(const nlohmann::json& value) { return value.is_number_integer() && value > 0 && value <= kMaxSize; }

}  // namespace

ModelConfig::ModelConfig(nlohmann::json values, std::string origin)
    : values_(std::move(values)), origin_(std::move(origin)) {
  if (!values_.is_object()) fail("{}: expected a JSON object", origin_);
}

int64_t ModelConfig::size(const std::string& key, int64_t fallback) {
  const auto value = get<nlohmann::json>(key, fallback);
  if (!is_size(value)) reject(key, "is not implemented: it must be one positive whole number");
  return value;
}

std::vector<int64_t> ModelConfig::sizes(const std::string& key, const std::vector<int64_t>& fallback, size_t count) {
  auto value = get<nlohmann::json>(key, fallback);
  if (count > 0 && value.is_array() && value.size() == 1) value = nlohmann::json(value[0]);
  if (count > 0 && is_size(value)) value = std::vector<int64_t>(count, value.get<int64_t>());
  if (!value.is_array() || value.empty() || !std::all_of(value.begin(), value.end(), is_size)) {
    reject(key, "is not implemented: it must be a list of positive whole numbers");
  }
  if (count > 0 && value.size() != count) reject(key, fmt::format("must have {} entries, one for each block", count));
  return value;
}

void ModelConfig::only(const std::string& key, const std::vector<nlohmann::json>& implemented) {
  seen_.insert(key);
  if (!has(key) || std::ranges::contains(implemented, values_[key])) return;
  std::vector<std::string> names;
  names.reserve(implemented.size());
  for (const nlohmann::json& value : implemented) names.push_back(value.dump());
  reject(key, fmt::format("is not implemented; only {}", fmt::join(names, " or ")));
}

void ModelConfig::only(const nlohmann::json& implemented) {
  for (const auto& [key, value] : implemented.items()) only(key, std::vector<nlohmann::json>(1, value));
}

void ModelConfig::finish() const {
  for (const auto& [key, value] : values_.items()) {
    if (!key.starts_with('_') && !value.is_null() && !seen_.contains(key)) reject(key, "is not implemented");
  }
}

void ModelConfig::reject(const std::string& key, const std::string& reason) const {
  refuse("{}: {} = {} {}", origin_, key, values_.value(key, nlohmann::json()).dump(), reason);
}

}  // namespace mcr::io
