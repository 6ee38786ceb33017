#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <opencv2/core/utility.hpp>

namespace mcr {

/// Calls `work` for 0..count-1 on OpenCV's threads. An exception comes out here, with its own type.
inline void for_each_index(size_t count, const std::function<void(size_t)>& work) {
  if (count == 1) return work(0);  // which may then use the threads itself
  std::mutex mutex;
  std::exception_ptr failure;
  cv::parallel_for_({0, static_cast<int>(count)}, [&](const cv::Range& range) {
    try {
      for (int i = range.start; i < range.end; ++i) work(i);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace mcr
