#include "core/error.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>

namespace mcr {

bool is_out_of_memory(const std::exception& error) {
  // LibTorch's CPU allocator, OpenCV, oneDNN and CUDA's libraries say so only in words.
  const std::string_view text = error.what();
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         std::ranges::any_of(
             std::array{"can't allocate memory", "Insufficient memory", "out of memory", "_ALLOC_FAILED"},
             [&](const char* words) { return text.contains(words); });
}

std::string describe(const std::exception& error) {
  const auto* from_libtorch = dynamic_cast<const c10::Error*>(&error);
  return from_libtorch != nullptr ? from_libtorch->what_without_backtrace() : error.what();
}

std::string describe(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return describe(error);
  }
}

std::exception_ptr failure_of(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace mcr
