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

/// The batches of a run. A sample that cannot be used is named once and another takes its place, which depends on the
/// step and the place alone. If more than half cannot be used, that is an Error.
class Dataset {
 public:
  /// Of these records. It surveys some, so that a set which is mostly unusable fails at once.
  Dataset(SampleReader reader, std::vector<uint32_t> records, int64_t batch_size, Random random);

  size_t size() const { return samples_.size(); }
  /// Samples of one size. Safe to call from several threads.
  std::vector<Sample> load(const Slice& slice) const;

 private:
  /// What `read` gives, or none if the sample is unusable.
  template <class Read>
  std::optional<std::invoke_result_t<Read>> attempt(size_t index, const Read& read) const;
  void skip(size_t index, const std::string& reason) const;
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
