#pragma once

#include "ranks/placement.h"

namespace mcr::tools {

/// Runs this program again as `count` ranks, and waits for them. `node` is this process's place among the job's nodes.
/// It passes on a request to stop, names a rank that is killed, and leaves no process behind however it ends itself.
/// Gives the exit status.
int launch(const ranks::Placement& node, int count, char** argv);

}  // namespace mcr::tools
