#include "mcr/messages.h"

#include <spdlog/sinks/callback_sink.h>

#include "core/error.h"
#include "core/log.h"

namespace mcr {

void set_message_handler(std::function<void(Severity, std::string_view)> handler) {
  logger().sinks().clear();
  if (!handler) return;
  const auto pass_on = [handler = std::move(handler)](const spdlog::details::log_msg& message) {
    // spdlog would print what the handler throws.
    failure_of([&] {
      handler(message.level >= spdlog::level::warn ? Severity::Warning : Severity::Note,
              {message.payload.begin(), message.payload.end()});
    });
  };
  logger().sinks().push_back(std::make_shared<spdlog::sinks::callback_sink_mt>(pass_on));
}

}  // namespace mcr
