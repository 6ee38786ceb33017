#include "program.h"

#include <malloc.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

#include <opencv2/core/utils/logger.hpp>

#include "core/error.h"
#include "core/log.h"

namespace mcr::tools {

int run_program(CLI::App& app, int argc, char** argv, const std::function<int()>& body) {
  // By default glibc returns each large tensor to the system, and the next one pays for its pages again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  setenv("THP_MEM_ALLOC_ENABLE", "1", 0);  // LibTorch then asks for huge pages, which makes new pages cheaper
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  logger().sinks().push_back(std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  // On a terminal, a message first wipes the progress bar from its line.
  logger().set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\033[K%^%l%$: %v" : "%^%l%$: %v");
  try {
    app.set_version_flag("--version", MCR_VERSION);
    app.parse(argc, argv);
    return body();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    logger().error("{}", describe(error));
    return exit_status(error);
  }
}

int exit_status(const std::exception& error) { return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1; }

CLI::Validator within(double low, double high) {
  const auto check = [=](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    return value >= low && value <= high ? "" : fmt::format("must be from {} to {}, not {}", low, high, text);
  };
  return {check, ""};
}

}  // namespace mcr::tools
