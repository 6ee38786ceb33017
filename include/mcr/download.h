#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace mcr {

/// Hears how many of a file's bytes have come from the hub. `total` is 0 if the server does not say.
/// If it throws, the download stops where a later one can resume, and the exception comes out of the call.
using OnDownload = std::function<void(const std::string& file, int64_t done, int64_t total)>;

}  // namespace mcr
