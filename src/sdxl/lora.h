#pragma once

#include "io/weight_files.h"
#include "nn/source.h"

namespace mcr::sdxl {

/// Low-rank changes to a base's weights, in diffusers' or kohya's names.
class Lora {
 public:
  enum class Target : uint8_t { UNet, TextEncoder, TextEncoder2 };

  /// Refuses a file with any tensor that is not part of such a change.
  Lora(const io::WeightFiles& file, double scale);

  const std::string& origin() const { return origin_; }
  bool changes_text() const { return !changes_[1].empty() || !changes_[2].empty(); }

  /// The network with its changes added, on `device`, as each tensor is read.
  /// Refuses a change that fits none of its tensors.
  nn::Component merged(Target target, nn::Component network, at::Device device) const;

 private:
  struct Change {
    std::string stored_name;
    Tensor down, up;
    std::optional<double> alpha;
    double scale = 1;
  };

  void add(const std::string& stored_name, const Tensor& tensor);
  void complete(Change& change, const std::string& name, const char* target, const nlohmann::json& settings) const;

  std::string origin_;
  std::array<std::map<std::string, Change>, 3> changes_;  // by the flat name of the weight
};

}  // namespace mcr::sdxl
