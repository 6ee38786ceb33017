#pragma once

#include "io/files.h"

namespace mcr::io {

/// The folder that `name` stands for: the folder itself, or the copy of a hub model ("owner/model") in Hugging Face's
/// cache. Nothing is downloaded.
fs::path find_model(const std::string& name);

}  // namespace mcr::io
