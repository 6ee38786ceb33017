#include "bridge/model_folder.h"

#include "core/hash.h"
#include "core/log.h"
#include "io/safetensors.h"

namespace mcr::bridge {
namespace {

namespace fs = io::fs;

constexpr const char* kCard = "bridge.json";
constexpr int kFormatVersion = 1;

}  // namespace

bool is_bridge(const fs::path& folder) { return fs::exists(folder / kCard); }

ModelCard ModelCard::read(const fs::path& folder) {
  io::ModelConfig card(folder / kCard);
  const int64_t version = card.size("format_version", kFormatVersion);
  if (version != kFormatVersion)
    fail("{}: has format version {}, and this release reads {}", card.origin(), version, kFormatVersion);
  ModelCard result{card.size("size", 256), card.get<std::string>("sampler", "")};
  card.finish();
  return result;
}

void ModelCard::write(const fs::path& folder) const {
  io::write_json(folder / kCard, {{"format_version", kFormatVersion}, {"size", size}, {"sampler", sampler}});
}

std::string foundation_of(const fs::path& texture, const fs::path& structure) {
  std::string parts;
  for (const fs::path& folder : {texture, structure}) {
    for (const auto& [name, tensor] : io::SafetensorsFile(folder / nn::kWeightsFile).all())
      parts += digest(bytes_of(tensor));
  }
  return digest(parts).substr(0, 12);
}

void check_pair(const io::ModelConfig& texture, const io::ModelConfig& structure) {
  const NetworkConfig own(structure);
  if (own.channels != 1) structure.reject("channels", "must be 1 in a structure network");
  if (own.process != NetworkConfig(texture).process)
    structure.reject("timesteps", "or noise or decay differs from the texture network's, " + texture.origin());
}

std::shared_ptr<const Network> load_network(const nn::Component& component, const Compute& compute, nn::Role role) {
  return std::make_shared<Network>(nn::Weights(component.source, compute, role), NetworkConfig(component.config),
                                   compute.device);
}

Model load_model(const fs::path& folder, const Compute& compute, bool guided) {
  if (!fs::exists(folder / "texture/config.json"))
    refuse("{}: has no texture network; train that stage first", folder.string());
  const nn::Component texture = nn::open_component(folder / "texture");
  if (NetworkConfig(texture.config).channels != 3) texture.config.reject("channels", "must be 3 in a texture network");
  Model model{load_network(texture, compute, nn::Role::Inference)};
  if (!guided || !fs::exists(folder / "guidance/config.json")) return model;

  const nn::Component guidance = nn::open_component(folder / "guidance");
  const GuidanceConfig config(guidance.config);
  if (config.foundation != foundation_of(folder / "texture", folder / "structure")) {
    logger().warn(
        "{}: running without guidance, which was trained on other networks than these; train that stage again",
        folder.string());
    return model;
  }
  const nn::Component structure = nn::open_component(folder / "structure");
  check_pair(texture.config, structure.config);
  if (config.uses_priors()) model.structure = load_network(structure, compute, nn::Role::Inference);
  model.guidance = std::make_shared<Guidance>(nn::Weights(guidance.source, compute), config, model.texture->config(),
                                              compute.device);
  return model;
}

}  // namespace mcr::bridge
