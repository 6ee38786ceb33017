#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace mcr::tools {

/// Parses the arguments and runs `body`, with messages on standard error. Gives the exit status: 0 if `body` gave true,
/// 2 for wrong usage or configuration, and 1 for any other failure.
int run_program(CLI::App& app, int argc, char** argv, const std::function<bool()>& body);

/// Accepts a number in this range; unlike CLI::Range, it refuses NaN.
CLI::Validator within(double low, double high);

}  // namespace mcr::tools
