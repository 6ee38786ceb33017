#pragma once

#include <stdexcept>

namespace mcr {

/// Something failed. The message names the file or value and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request itself is wrong: an option, a config key, or a model setting that is not implemented.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The caller asked for the work to stop.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace mcr
