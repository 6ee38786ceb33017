#pragma once

#include <set>

#include "core/error.h"
#include "io/files.h"

namespace mcr::io {

/// A model's config.json. A reader accounts for every key, by reading it, by naming the values that are implemented,
/// or by declaring that it has no effect on the result; `finish` refuses the rest by name.
class ModelConfig {
 public:
  explicit ModelConfig(const fs::path& file) : ModelConfig(read_json(file), file.string()) {}
  /// `origin` stands for the file in messages.
  ModelConfig(nlohmann::json values, std::string origin);

  const nlohmann::json& json() const { return values_; }
  const std::string& origin() const { return origin_; }

  /// The value, or `fallback` if it is absent or null.
  template <class T>
  T get(const std::string& key, T fallback) {
    seen_.insert(key);
    if (!has(key)) return fallback;
    try {
      return values_[key].get<T>();
    } catch (const nlohmann::json::exception&) {
      reject(key, "has the wrong type");
    }
  }

  /// A positive whole number.
  int64_t size(const std::string& key, int64_t fallback);
  /// A list of positive whole numbers. With a `count`, it has that length, and one number stands for all.
  std::vector<int64_t> sizes(const std::string& key, const std::vector<int64_t>& fallback, size_t count = 0);

  /// Refuses any value of `key` but these. An absent key has the first.
  void only(const std::string& key, const std::vector<nlohmann::json>& implemented);
  /// Each key of the object may be absent, null, or have the value given.
  void only(const nlohmann::json& implemented);
  void without_effect(const std::vector<std::string>& keys) { seen_.insert_range(keys); }
  void finish() const;

  [[noreturn]] void reject(const std::string& key, const std::string& reason) const;

 private:
  bool has(const std::string& key) const { return values_.contains(key) && !values_[key].is_null(); }

  nlohmann::json values_;
  std::string origin_;
  std::set<std::string> seen_;
};

}  // namespace mcr::io
