#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

#include "mcr/error.h"

namespace mcr {

/// Throws an Error with a formatted message.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Throws a UsageError with a formatted message.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw UsageError(fmt::format(format, std::forward<Args>(args)...));
}

/// Whether the device or the host had no memory left.
bool is_out_of_memory(const std::exception& error);

/// The exception's message, without the stack trace that LibTorch adds to its own.
std::string describe(const std::exception& error);
std::string describe(const std::exception_ptr& failure);

/// Runs `work`, and gives what it throws, or null.
std::exception_ptr failure_of(const std::function<void()>& work);

}  // namespace mcr
