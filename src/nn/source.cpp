#include "nn/source.h"

namespace mcr::nn {

Source random_source(Random random, at::Device device) {
  return {[=](const std::string& name, const Shape& shape, Init init) {
    const Tensor tensor = at::empty(shape, at::device(device).dtype(at::kFloat));
    if (init.bound == 0) return tensor.fill_(init.mean);
    return tensor.uniform_(init.mean - init.bound, init.mean + init.bound, generator(random.fork(name), device));
  }};
}

Source he_source(Random random) {
  return {[plain = random_source(random)](const std::string& name, const Shape& shape, Init init) {
    return plain.get(name, shape, {.bound = name.ends_with("weight") ? std::sqrt(6.0) * init.bound : 0});
  }};
}

Component open_component(const io::fs::path& folder) {
  const io::ModelConfig config(folder / "config.json");
  return component_of(config, io::WeightFiles(folder));
}

Component component_of(io::ModelConfig config, const io::WeightFiles& weights) {
  const auto files = std::make_shared<io::WeightFiles>(weights);
  return {std::move(config),
          {[files](const std::string& name, const Shape& shape, Init) { return files->get(name, shape); },
           [files](const std::string& name) { return files->contains(name); }},
          [files] { return files->all(); }};
}

void save_component(const io::fs::path& folder, const nlohmann::json& config, const Tensors& tensors) {
  io::write_safetensors(folder / kWeightsFile, tensors);
  io::write_json(folder / "config.json", config);
}

}  // namespace mcr::nn
