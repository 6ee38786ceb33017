#pragma once

#include <vector>

#include "io/files.h"

namespace mcr::removal {

struct Job {
  io::fs::path photo;
  io::fs::path mask;
  io::fs::path result;
  std::string problem;  ///< why it cannot be done, if that is known already
};

/// Pairs a photo or a folder of them with a mask or a folder of masks. Results mirror the photos' relative paths under
/// `output`. Refuses if any result would take the place of any input.
std::vector<Job> plan_jobs(const io::fs::path& photos, const io::fs::path& masks, const io::fs::path& output);

}  // namespace mcr::removal
