#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace mcr::tools {

/// Parses the arguments and runs `body`, with messages on standard error. Both give the exit status.
int run_program(CLI::App& app, int argc, char** argv, const std::function<int()>& body);

/// 2 for wrong usage or configuration, and 1 for any other failure.
int exit_status(const std::exception& error);

inline std::string not_empty(const std::string& text) { return text.empty() ? "must not be empty" : ""; }

/// Accepts a number in this range; unlike CLI::Range, it refuses NaN.
CLI::Validator within(double low, double high);

}  // namespace mcr::tools
