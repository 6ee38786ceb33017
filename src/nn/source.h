#pragma once

#include <functional>

#include "core/tensor.h"
#include "io/model_config.h"
#include "io/weight_files.h"

namespace mcr::nn {

using Shape = std::vector<int64_t>;

/// How a new tensor starts: uniform within `bound` of `mean`.
struct Init {
  double mean = 0;
  double bound = 0;
};

/// Where a network's tensors come from, by their names in diffusers' files.
struct Source {
  std::function<Tensor(const std::string& name, const Shape& shape, Init init)> get;
  std::function<bool(const std::string& name)> contains = [](const std::string&) { return true; };
};

/// New tensors, each a function of the seed and its name.
Source random_source(Random random, at::Device device = at::kCPU);

/// The same at He's scale, and without biases. At PyTorch's default, a signal fades out within a few layers.
Source he_source(Random random);

/// What a network is built from.
struct Component {
  io::ModelConfig config;
  Source source;
  std::function<Tensors()> stored = [] { return Tensors(); };  ///< views of all that its files hold
};

constexpr const char* kWeightsFile = "diffusion_pytorch_model.safetensors";

Component component_of(io::ModelConfig config, const io::WeightFiles& weights);
/// A folder with a config.json and safetensors files.
Component open_component(const io::fs::path& folder);
/// Writes such a folder, as diffusers does.
void save_component(const io::fs::path& folder, const nlohmann::json& config, const Tensors& tensors);

}  // namespace mcr::nn
