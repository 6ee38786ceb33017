#pragma once

#include "data/dataset.h"
#include "nn/weights.h"

namespace mcr::train {

/// Sends a loss backward and adds its gradients to the step's sum. A batch may call it several times.
using Backward = std::function<void(const Tensor& loss)>;

/// Samples that are loaded and ready. Calling it runs them forward and backward, and gives "loss" and the loss's terms
/// as means over the samples, on the device.
using Batch = std::function<Tensors(const Backward& backward)>;

/// What the training loop trains.
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  virtual const nn::Parameters& parameters() const = 0;
  /// Runs on other threads, ahead of the step. The batch itself is called on the loop's thread.
  virtual Batch load(const data::Slice& slice) = 0;
  /// Writes the model, given all its tensors.
  virtual void save(const io::fs::path& folder, const Tensors& tensors) = 0;
};

}  // namespace mcr::train
