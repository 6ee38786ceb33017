#include "core/config.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/yaml_file.h"

namespace mcr {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

std::string last_part(const std::string& key) { return key.substr(key.rfind('.') + 1); }

/// The last part counts again, so that a key in the wrong section finds its place. Initials ("lr") count as a match.
size_t key_distance(const std::string& typed, const std::string& valid) {
  const std::string name = last_part(valid);
  std::string initials;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i == 0 || name[i - 1] == '_') initials += name[i];
  }
  const std::string typed_name = last_part(typed);
  if (typed_name == initials || (typed_name.size() > 3 && name.contains(typed_name))) {
    return edit_distance(typed, valid.substr(0, valid.size() - name.size()) + typed_name) + 1;
  }
  return edit_distance(typed, valid) + 3 * edit_distance(typed_name, name);
}

}  // namespace

Config::Config(const std::filesystem::path& file, const std::vector<std::string>& overrides)
    : file_(file.string()), entries_(read_yaml(file)) {
  for (const std::string& setting : overrides) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) refuse("--set {}: expected key.path=value", setting);
    Entry entry{.place = "--set"};
    const std::string value = setting.substr(equals + 1);
    if (!value.empty() && value != "null") entry.value = value;
    entries_[setting.substr(0, equals)] = entry;
  }
}

std::optional<std::string> Config::find(const std::string& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  if (found->second.is_list) reject(key, "must be one value, not a list");
  return found->second.value.value_or("");
}

void Config::reject(const std::string& key, const std::string& reason) const {
  const auto found = entries_.find(key);
  refuse("{}: {} {}", found == entries_.end() ? file_ : found->second.place, key, reason);
}

double Config::parse_number(const std::string& key, const std::string& text) const {
  std::string digits = text.substr(text.starts_with('+') ? 1 : 0);
  std::erase(digits, '_');
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) {
    reject(key, fmt::format("must be a number such as 1000 or 5.0e-5, not '{}'", text));
  }
  return value;
}

int64_t Config::integer(const std::string& key, int64_t fallback, Range<int64_t> range) {
  constexpr int64_t kLargestExact = (int64_t{1} << 53) - 1;
  const double value =
      number(key, static_cast<double>(fallback),
             {static_cast<double>(range.low), static_cast<double>(std::min(range.high, kLargestExact))});
  const std::string typed = find(key).value_or("");
  // "20.000" is twenty thousand in much of the world.
  if (value != std::floor(value) || typed.ends_with(".000")) {
    reject(key, fmt::format("must be a whole number without separators, not '{}'", typed));
  }
  return resolved_[key] = static_cast<int64_t>(value);
}

double Config::number(const std::string& key, double fallback, Range<double> range) {
  const auto typed = find(key);
  const double value = typed ? parse_number(key, *typed) : fallback;
  if (value < range.low) reject(key, fmt::format("must be at least {}, not {}", range.low, value));
  if (value > range.high) reject(key, fmt::format("must be at most {}, not {}", range.high, value));
  return resolved_[key] = value;
}

bool Config::flag(const std::string& key, bool fallback) {
  bool value = fallback;
  const auto typed = find(key);
  if (typed && !YAML::convert<bool>::decode(YAML::Node(*typed), value)) {
    reject(key, fmt::format("must be true or false, not '{}'", *typed));
  }
  resolved_[key] = value;
  return value;
}

std::optional<bool> Config::flag_or_auto(const std::string& key) {
  return text(key, "auto") == "auto" ? std::nullopt : std::optional(flag(key, false));
}

std::string Config::text(const std::string& key, const std::string& fallback) {
  return resolved_[key] = find(key).value_or(fallback);
}

std::string Config::choice(const std::string& key, const std::vector<std::string>& choices) {
  std::string value = text(key, choices.front());
  if (!std::ranges::contains(choices, value)) {
    reject(key, fmt::format("must be one of {}, not '{}'", fmt::join(choices, ", "), value));
  }
  return value;
}

std::filesystem::path Config::path(const std::string& key) {
  paths_.push_back(key);
  const std::string value = text(key);
  const char* home = std::getenv("HOME");
  return value.starts_with("~/") && home != nullptr ? home + value.substr(1) : value;
}

std::filesystem::path Config::required_path(const std::string& key) {
  std::filesystem::path value = path(key);
  if (value.empty()) missing_.push_back(key);
  return value;
}

void Config::finish() const {
  std::vector<std::string> valid;
  for (const auto& item : resolved_.items()) valid.push_back(item.key());
  for (const auto& [key, entry] : entries_) {
    if (resolved_.contains(key)) continue;
    const auto inside =
        std::ranges::find_if(valid, [&](const std::string& name) { return name.starts_with(key + "."); });
    if (inside != valid.end()) {
      if (!entry.value && !entry.is_list) continue;  // an empty section
      reject(key, fmt::format("is a section, with keys such as '{}'", *inside));
    }
    const auto nearest =
        std::ranges::min_element(valid, {}, [&](const std::string& name) { return key_distance(key, name); });
    refuse("{}: unknown key '{}'; the nearest valid key is '{}'", entry.place, key, *nearest);
  }
  if (!missing_.empty()) reject(missing_.front(), "is required");
}

std::string Config::resolved_yaml() const {
  YAML::Node root;
  for (const auto& [key, value] : resolved_.items()) {
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    const size_t dot = key.find('.');
    (dot == std::string::npos ? root[key] : root[key.substr(0, dot)][key.substr(dot + 1)]) = text;
  }
  return YAML::Dump(root) + "\n";
}

}  // namespace mcr
