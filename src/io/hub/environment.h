#pragma once

#include "io/files.h"

// What Hugging Face's own client takes from the environment.
namespace mcr::io::hub {

/// The first of these variables that is set and not empty, or an empty text.
std::string variable(std::initializer_list<const char*> names);

fs::path cache_folder();
/// Without a closing slash.
std::string endpoint();
/// Empty if there is none.
std::string token();
bool is_offline();

}  // namespace mcr::io::hub
