#pragma once

#include <map>
#include <mutex>
#include <span>

#include "data/samples.h"

namespace mcr::data {

/// Up to `count` different numbers below `size`, drawn at random.
std::vector<uint32_t> pick(size_t size, size_t count, Random random);

/// What reading some of a data set's records has shown.
class Survey {
 public:
  explicit Survey(const SampleReader& reader) : reader_(reader) {}

  /// Reads these records as training would, on several threads.
  void add(std::span<const uint32_t> records);
  /// Reads a few of them, and more only while the judgement is in doubt.
  void add_some(std::span<const uint32_t> records);

  /// Throws if training on such data would be pointless, or not what the settings ask for.
  void judge() const;

  size_t count() const { return usable_ + bad_.size(); }
  /// The reasons, by record.
  const std::map<size_t, std::string>& bad() const { return bad_; }
  const std::map<std::pair<int, int>, size_t>& buckets() const { return buckets_; }
  /// Such as "6 with masks, 6 with targets, 0 with captions".
  std::string contents() const;

 private:
  void add(size_t index);
  std::string lack() const;

  const SampleReader& reader_;
  std::mutex mutex_;
  std::map<size_t, std::string> bad_;
  std::map<std::pair<int, int>, size_t> buckets_;
  size_t usable_ = 0, with_masks_ = 0, with_targets_ = 0, with_captions_ = 0, without_hole_ = 0, like_masks_ = 0;
  std::string like_a_mask_;
};

}  // namespace mcr::data
