#pragma once

#include <memory>

#include "core/device.h"
#include "nn/source.h"

namespace mcr::nn {

/// A tensor that trains. It may join several of the file's tensors along its first dimension.
struct Parameter {
  std::vector<std::string> names;
  std::vector<Tensor> initial;  ///< one for each name, at the source's precision
  Tensor value;                 ///< what the layer reads
};

/// Everything that a trained network's file holds.
struct Parameters {
  std::vector<Parameter> trained;
  Tensors idle;  ///< not computed with, and saved as they came
};

enum class Role : uint8_t {
  Inference,  ///< no gradient passes through
  Frozen,     ///< gradients pass through, and the weights stay
  Trained,
  Idle,  ///< checked and recorded, but not loaded
};

/// A place in a network's tree of names. Layers take their tensors from it: `Linear(weights / "proj_in", ...)`.
class Weights {
 public:
  Weights(Source source, const Compute& compute, Role role = Role::Inference);
  /// Trained weights, recorded in `parameters`, which must outlive the building of the layers.
  Weights(Source source, const Compute& compute, Parameters& parameters);

  Weights operator/(const std::string& name) const;
  Weights operator/(size_t index) const { return *this / std::to_string(index); }
  Weights as(Role role) const;
  Role role() const { return role_; }
  const Compute& compute() const { return shared_->compute; }
  bool contains(const std::string& name) const { return shared_->source.contains(prefix_ + name); }

  /// The tensor on the device, channels-last if it has four dimensions. Undefined if the role is Idle.
  Tensor get(const std::string& name, const Shape& shape, Init init) const { return joined({name}, shape, init); }
  /// Several tensors of this shape, joined along the first dimension.
  Tensor joined(const std::vector<std::string>& names, const Shape& shape, Init init) const;

 private:
  struct Shared {
    Source source;
    Compute compute;
    Parameters* parameters;
  };

  std::shared_ptr<const Shared> shared_;
  std::string prefix_;
  Role role_;
};

}  // namespace mcr::nn
