#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "core/hash.h"

namespace mcr {

/// A stream of random numbers that is the same on every machine. Forks are independent of each other and of how much
/// has been drawn, so `Random(seed).fork("noise").fork(step)` is a pure function of the seed and the step.
class Random {
 public:
  explicit Random(uint64_t seed) : key_(seed) {}

  Random fork(std::string_view label) const { return Random(hash64(label, key_)); }
  Random fork(int64_t index) const { return fork(bytes_at(&index, sizeof index)); }

  uint64_t next() {
    ++drawn_;
    return hash64(bytes_at(&drawn_, sizeof drawn_), ~key_);
  }

  /// Uniform on [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  bool chance(double probability) { return uniform() < probability; }

  /// Uniform on 0..count-1.
  template <class Integer>
  Integer below(Integer count) {
    return static_cast<Integer>(next() % static_cast<uint64_t>(count));
  }

  /// Uniform on low..high, both included.
  int between(int low, int high) { return low + below(high - low + 1); }

  /// Unlike std::shuffle, the same with every standard library.
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  uint64_t key_;
  uint64_t drawn_ = 0;
};

}  // namespace mcr
