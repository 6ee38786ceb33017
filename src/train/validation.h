#pragma once

#include "ranks/group.h"
#include "remove/engine.h"
#include "train/objective.h"
#include "train/run_data.h"
#include "train/run_log.h"

namespace mcr::train {

/// Paints through the photo pipeline, as removal does.
Painter painter_for(removal::Engine engine);

struct Validation {
  Metrics scores;  ///< means over the photos: "loss", and "psnr_hole", "psnr" and "ssim" if the model makes pictures
  cv::Mat sheet;   ///< BGR; empty if it makes none
  std::vector<std::string> failures;  ///< of this rank's photos
};

/// Scores the model on the validation photos, which the ranks share out. Holes and noise are the same each time.
/// A photo that fails is left out, since that is no reason to lose the run.
Validation validate(Objective& objective, const RunData& data, ranks::Group& group);

}  // namespace mcr::train
