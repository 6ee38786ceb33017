#pragma once

#include "mcr/remover.h"
#include "remove/engine.h"

namespace mcr::removal {

/// A model whose files have been found and checked, and whose weights are not yet loaded.
struct Model {
  std::string identity;  ///< changes with its files, and with each option that shapes the result
  std::function<Engine(const std::string& device)> load;
};

/// Downloads what is missing.
Model open_model(const ModelOptions& options);

/// The same model, whose lack of memory is an Error that says what to change.
Model with_memory_advice(Model model);

}  // namespace mcr::removal
