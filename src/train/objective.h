#pragma once

#include "data/dataset.h"
#include "nn/weights.h"

namespace mcr::train {

/// Whether more backward passes follow in the batch. The last one's gradients go to the other ranks as they come.
enum class Pass : uint8_t { More, Last };

/// Sends a loss backward and adds its gradients to the step's sum.
using Backward = std::function<void(const Tensor& loss, Pass pass)>;

/// Samples that are loaded and ready. Calling it gives the inputs of `Learn`, on the device.
using Batch = std::function<Tensors()>;

/// Runs a batch forward and backward, and gives "loss" and the loss's terms as means over the samples, on the device.
/// It may become a CUDA graph, so its operations depend only on the inputs' shapes, and it reads no value back.
using Learn = std::function<Tensors(const Tensors& inputs, const Backward& backward)>;

/// Gives the sample's image, with its hole filled as a user of the model would get it.
using Painter = std::function<cv::Mat(const data::Sample& sample)>;

/// What the training loop trains.
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  /// In the order in which they are used, so that the backward pass finishes the last ones first.
  virtual const nn::Parameters& parameters() const = 0;
  /// Runs on other threads, ahead of the step. The batch itself is called on the loop's thread.
  virtual Batch prepare(const std::vector<data::Sample>& samples) = 0;
  /// As `Learn`.
  virtual Tensors learn(const Tensors& inputs, const Backward& backward) = 0;
  /// For one round of validation. Null if the model makes no pictures.
  virtual Painter painter() { return nullptr; }
  /// Writes the model, given all its tensors.
  virtual void save(const io::fs::path& folder, const Tensors& tensors) = 0;
};

}  // namespace mcr::train
