#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace mcr {

enum class Severity : uint8_t { Note, Warning };

/// The library prints nothing. This gives its notes and warnings to a function, one at a time and on any thread.
/// Call it while no other call is running. An empty function silences them again.
void set_message_handler(std::function<void(Severity, std::string_view)> handler);

}  // namespace mcr
