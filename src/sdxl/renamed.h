#pragma once

#include "nn/weights.h"

namespace mcr::sdxl {

/// One network's tensors out of a file that has other names for them, by diffusers' flat names.
class Renamed {
 public:
  /// Takes the tensors whose names begin with `prefix`. `rename` gets the flat rest.
  Renamed(std::string origin, const Tensors& stored, std::string_view prefix,
          const std::function<std::string(std::string)>& rename);

  const std::string& origin() const { return origin_; }
  bool has(const std::string& name) const { return tensors_.contains(name); }
  /// An Error if there is no such tensor or dimension.
  int64_t extent(const std::string& name, int64_t dimension) const;
  /// How many tensors there are with 0, 1, 2... for the {} in their name.
  int count(const std::string& pattern) const;
  /// Puts what `change` makes of each tensor in its place.
  void reshape(const std::function<Tensors(const std::string& name, const Tensor& tensor)>& change);

  nn::Component component(const nlohmann::json& config) const;
  /// Refuses tensors that `build` does not ask for, since they belong to another architecture.
  void check_all_used(const std::function<void(const nn::Weights&)>& build) const;

 private:
  std::string origin_;
  Tensors tensors_;
  std::map<std::string, std::string> stored_names_;
};

}  // namespace mcr::sdxl
