#pragma once

#include "sdxl/networks.h"
#include "train/denoising.h"
#include "train/objective.h"

namespace mcr::train {

/// How the branches share the device. All give the same gradients.
enum class Branches : uint8_t {
  Auto,       ///< the first of the following that fits the free memory
  Together,   ///< one batch
  InTurn,     ///< two alive at a time
  Recompute,  ///< one alive at a time; the original runs forward twice
};

/// The names in configs, in the order above.
const std::vector<std::string>& branches_names();
Branches branches_named(const std::string& name);

struct McrLossSettings {
  double lambda = 2;
  bool detach_original = false;  ///< the consistency term does not move the original's prediction
  Branches branches = Branches::Auto;
  double stands_for = 1;             ///< how many perturbations each perturbed branch was sampled from
  bool may_recompute_blocks = true;  ///< if not even one branch fits otherwise
};

/// mse(noise, original) + lambda * sum of mse(original, perturbed), for a ControlNet on a frozen U-Net.
class McrLoss {
 public:
  McrLoss(const nn::Component& unet, const nn::Component& controlnet, const Compute& compute, sdxl::Text text,
          const McrLossSettings& settings);

  struct Result {
    Tensors terms;                    ///< "loss", "loss_rec" and "loss_cons"
    std::vector<Tensor> predictions;  ///< for each branch
  };
  /// Runs forward and backward. hints: [B, branches, H, W, 3] in the networks' precision, the original's first.
  Result operator()(const Question& question, const Tensor& hints, const Backward& backward);

  const nn::Parameters& parameters() const { return parameters_; }
  const std::shared_ptr<const sdxl::Networks>& networks() const { return networks_; }

 private:
  using Predict = std::function<Tensor(const Tensor& hints)>;

  /// How many branches the free memory holds.
  double room_for(const Tensor& hints);
  Result together(const Predict& predict, const Tensor& noise, const Tensor& hints, const Backward& backward) const;
  Result in_turn(const Predict& predict, const Tensor& noise, const Tensor& hints, bool recompute,
                 const Backward& backward) const;
  Tensors terms(const Tensor& noise, const std::vector<Tensor>& predictions) const;

  McrLossSettings settings_;
  Compute compute_;
  sdxl::ControlNetConfig config_;
  nn::Parameters parameters_;
  std::shared_ptr<const sdxl::Networks> networks_;
  std::optional<int64_t> room_;  // bytes for activations
};

}  // namespace mcr::train
