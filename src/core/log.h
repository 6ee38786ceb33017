#pragma once

#include <spdlog/logger.h>

namespace mcr {

/// The library's logger. It is silent until a program gives it a sink.
inline spdlog::logger& logger() {
  static spdlog::logger instance("mcr");
  return instance;
}

}  // namespace mcr
