#pragma once

#include <vector>

#include "io/files.h"
#include "mcr/remover.h"

namespace mcr::removal {

struct Plan {
  struct Problem {
    Job job;
    std::string error;
  };

  std::vector<Job> jobs;
  std::vector<Problem> problems;  ///< the photos whose mask was not found
};

/// Refuses if any result would take the place of another, of any job's input, or of one of `others`.
void refuse_overwriting(const std::vector<Job>& jobs, std::vector<io::fs::path> others);

/// Pairs a photo or a folder of them with a mask or a folder of masks. Results mirror the photos' relative paths under
/// `output`. A photo with several numbered masks gets a result for each, named as the mask. Refuses if any result would
/// take the place of any input.
Plan plan_jobs(const io::fs::path& photos, const io::fs::path& masks, const io::fs::path& output);

}  // namespace mcr::removal
