#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace mcr {

/// A 64-bit hash that is the same on every machine.
uint64_t hash64(std::string_view bytes, uint64_t seed);

/// A 128-bit hash as 32 hexadecimal digits, to name content by.
std::string digest(std::string_view bytes);

inline std::string_view bytes_at(const void* data, size_t size) { return {static_cast<const char*>(data), size}; }

}  // namespace mcr
