#pragma once

#include "mcr/remover.h"
#include "program.h"

namespace mcr::tools {

/// --model, and the options that tell how to run it.
void add_model_options(CLI::App& app, ModelOptions& model);

}  // namespace mcr::tools
