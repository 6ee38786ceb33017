#pragma once

#include "core/config.h"

namespace mcr {

/// The file's values by their dotted keys. Refuses what is not a mapping, and names the line.
std::map<std::string, Config::Entry> read_yaml(const std::filesystem::path& file);

}  // namespace mcr
