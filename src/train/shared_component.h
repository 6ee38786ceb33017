#pragma once

#include "nn/source.h"
#include "ranks/group.h"

namespace mcr::train {

/// A network whose files only the leader needs to have. Asking for a tensor is a collective.
nn::Component open_on_leader(const io::fs::path& folder, ranks::Group& group);

}  // namespace mcr::train
