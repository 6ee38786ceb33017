#pragma once

#include "core/device.h"
#include "train/recipe.h"

namespace mcr::train {

/// The perturbations in the `mcr` section.
struct Perturbations {
  Perturbations(Config& config, bool on);
  void check(const Config& config) const;

  /// The sample's own mask, and then those of the perturbations that are on.
  Recipe::Masks operator()(const data::Sample& sample, const data::DataSettings& data) const;

  /// Whether each sample trains with one of the two, chosen at random.
  bool samples_one() const { return sample_one && dilate && reshape; }

  bool dilate;
  bool reshape;
  bool sample_one;
  double dilation_min;
  double dilation_max;
};

/// A batch's images with all their masks. It is made on a loader's thread.
class Hints {
 public:
  Hints(const std::vector<data::Sample>& samples, const Perturbations& perturbations, const data::DataSettings& data,
        const Compute& compute);

  /// [B, branches, H, W, 3] on the device.
  Tensor upload() const;

 private:
  Compute compute_;
  Tensor images_, masks_;
};

}  // namespace mcr::train
