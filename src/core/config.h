#pragma once

#include <algorithm>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/json.h"

namespace mcr {

template <class T>
struct Range {
  T low = 0;
  T high = std::numeric_limits<T>::max();
};

/// A YAML config with command-line overrides. Each component reads its own keys, by dotted path, and `finish` then
/// refuses the keys that nobody read. Every error names the line.
class Config {
 public:
  /// `overrides` have the form "key.path=value".
  Config(const std::filesystem::path& file, const std::vector<std::string>& overrides);

  int64_t integer(const std::string& key, int64_t fallback, Range<int64_t> range = {});
  double number(const std::string& key, double fallback, Range<double> range = {});
  bool flag(const std::string& key, bool fallback);
  /// True, false, or none for "auto", which is the default.
  std::optional<bool> flag_or_auto(const std::string& key);
  std::string text(const std::string& key, const std::string& fallback = "");
  /// One of `choices`; the first is the default.
  std::string choice(const std::string& key, const std::vector<std::string>& choices);
  /// The same, for an enumeration whose values have these names.
  template <class Enumeration>
  Enumeration enumeration(const std::string& key, const std::vector<std::string>& names) {
    return static_cast<Enumeration>(std::ranges::find(names, choice(key, names)) - names.begin());
  }
  /// A path with a leading ~ expanded; empty if the key is absent.
  std::filesystem::path path(const std::string& key);
  /// A path that must be there; `finish` reports its absence.
  std::filesystem::path required_path(const std::string& key);

  /// Refuses unknown keys, naming the nearest valid one, and then missing ones.
  void finish() const;
  /// Refuses the value of `key`.
  [[noreturn]] void reject(const std::string& key, const std::string& reason) const;

  /// Whether the key was read as a path.
  bool is_path(const std::string& key) const { return std::ranges::contains(paths_, key); }
  /// Every key that was read, by dotted path, with the value in force.
  const nlohmann::ordered_json& resolved() const { return resolved_; }
  std::string resolved_yaml() const;

  struct Entry {
    std::optional<std::string> value;  // none for a key without a value
    std::string place;                 // "file:line" or "--set"
    bool is_list = false;
  };

 private:
  std::optional<std::string> find(const std::string& key) const;
  double parse_number(const std::string& key, const std::string& text) const;

  std::string file_;
  std::map<std::string, Entry> entries_;
  std::vector<std::string> paths_;
  std::vector<std::string> missing_;
  nlohmann::ordered_json resolved_;
};

}  // namespace mcr
