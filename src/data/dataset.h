#pragma once

#include <set>

#include "data/order.h"
#include "data/samples.h"

namespace mcr::data {

/// Some of the places in one step's batch.
struct Slice {
  int64_t step = 0;
  int64_t first = 0;
  int64_t count = 0;
};

/// Up to `count` different numbers below `size`, drawn at random.
std::vector<uint32_t> pick(size_t size, size_t count, Random random);

/// The batches of a run. A sample that cannot be used is named once and another takes its place, which depends on the
/// step and the place alone. If more than half cannot be used, that is an Error.
class Dataset {
 public:
  /// Tries some samples, so that a set which is mostly unusable fails at once. No batch holds those in `held_out`.
  Dataset(SampleReader reader, const std::vector<uint32_t>& held_out, int64_t batch_size, Random random);

  size_t size() const { return samples_.size(); }
  /// Samples of one size. Safe to call from several threads.
  std::vector<Sample> load(const Slice& slice) const;

 private:
  void try_some() const;
  /// What `read` gives, or none if the sample is unusable.
  template <class Read>
  std::optional<std::invoke_result_t<Read>> attempt(size_t index, const Read& read) const;
  [[noreturn]] void give_up(std::string_view how_many) const;

  SampleReader reader_;
  Random random_;
  std::vector<uint32_t> samples_;
  mutable std::mutex mutex_;
  mutable std::set<size_t> skipped_;
  mutable std::string last_reason_;
  std::optional<BatchOrder> order_;  // last, since its threads use the rest
};

}  // namespace mcr::data
