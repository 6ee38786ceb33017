// The JSON library, with checked conversions to integers. Include it only through this header.
#pragma once

#include <cmath>
#include <concepts>
#include <nlohmann/json.hpp>
#include <utility>

/// The library's own conversion is a bare cast: it cuts 1.5 to 1, wraps -1 to a size, and is undefined for 1e30.
/// This one takes whole numbers that fit, 640.0 among them, and throws the library's exception for any other.
template <std::integral T>
  requires(!std::same_as<T, bool>)
struct nlohmann::adl_serializer<T> {
  static void to_json(auto& json, T value) { nlohmann::to_json(json, value); }

  template <class Json>
  static void from_json(const Json& json, T& value) {
    if (json.is_number() && !fits(json))
      throw Json::out_of_range::create(406, json.dump() + " is not a whole number, or is out of range", &json);
    nlohmann::from_json(json, value);
  }

 private:
  static bool fits(const auto& json) {
    const auto held_as = [&](auto number) { return nlohmann::from_json(json, number), number; };
    if (json.is_number_unsigned()) return std::in_range<T>(held_as(uint64_t{}));
    if (json.is_number_integer()) return std::in_range<T>(held_as(int64_t{}));
    const double number = held_as(0.0);
    return number == std::trunc(number) && number >= static_cast<double>(std::numeric_limits<T>::min()) &&
           number < std::ldexp(1.0, std::numeric_limits<T>::digits);
  }
};
