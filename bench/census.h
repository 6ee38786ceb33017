#pragma once

#include <functional>
#include <string>
#include <vector>

namespace mcr::bench {

/// What some work asks of LibTorch, on any thread. A replayed CUDA graph asks nothing.
struct Census {
  std::vector<std::string> operations;  ///< the outermost ones other than views, with their tensors' shapes
  int64_t allocations = 0;
  int64_t read_backs = 0;  ///< operations whose values the host needs, so that it would wait for a GPU
  double flop = 0;         ///< in matrix products, convolutions and attention, as they are actually computed
};

Census take_census(const std::function<void()>& work);

}  // namespace mcr::bench
