#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/error.h"

// Binary fields. Nothing here reads past the end of its input.
namespace mcr::io {

inline uint64_t number_in(std::string_view field, std::endian order = std::endian::big) {
  uint64_t value = 0;
  for (size_t i = 0; i < field.size(); ++i)
    value = (value << 8) | static_cast<uint8_t>(field[order == std::endian::big ? i : field.size() - 1 - i]);
  return value;
}

inline std::string field_of(uint64_t value, size_t size, std::endian order = std::endian::big) {
  std::string field(size, '\0');
  for (size_t i = 0; i < size; ++i)
    field[order == std::endian::big ? size - 1 - i : i] = static_cast<char>(value >> (8 * i));
  return field;
}

[[noreturn]] inline void fail_as_damaged(std::string_view detail = "") {
  fail("the picture is damaged or cut off{}{}", detail.empty() ? "" : ": ", detail);
}

/// Takes up to `count` bytes off the front.
inline std::string_view take(std::string_view& bytes, size_t count) {
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(front.size());
  return front;
}

/// Takes what stands before the first `end`, and that too.
inline std::string_view take_until(std::string_view& bytes, char end) {
  const std::string_view front = take(bytes, bytes.find(end));
  take(bytes, 1);
  return front;
}

}  // namespace mcr::io
