#include "sdxl/lora.h"

#include <regex>

#include "sdxl/original_names.h"

namespace mcr::sdxl {
namespace {

using nlohmann::json;

constexpr size_t kMaxNameBytes = 512;
constexpr std::array kTargets{"unet", "text_encoder", "text_encoder_2"};

std::string weight_name(Lora::Target target, std::string name) {
  return (target == Lora::Target::UNet ? unet_name : clip_name)(flat(std::move(name)));
}

/// diffusers once kept the changes in an attention's "processor", under the U-Net's names for any network.
std::string without_processor(std::string layer, Lora::Target target) {
  if (const size_t place = layer.find("_processor_"); place != std::string::npos)
    layer.erase(place, std::string_view("_processor").size());
  if (target == Lora::Target::UNet) return layer.ends_with("_to_out") ? layer + "_0" : layer;
  static const std::regex projection("_to_(q|k|v|out)$");
  return std::regex_replace(layer, projection, "_$1_proj");
}

}  // namespace

Lora::Lora(const io::WeightFiles& file, double scale) : origin_(file.path()) {
  if (!std::isfinite(scale)) refuse("{}: its scale cannot be {}", origin_, scale);
  const Tensors tensors = file.all();
  if (tensors.empty()) refuse("{}: holds no tensors", origin_);
  for (const auto& [name, tensor] : tensors) add(name, tensor);
  try {
    // diffusers stores alpha here, and not among the tensors.
    const auto stated = file.metadata().find("lora_adapter_metadata");
    const json settings = stated == file.metadata().end() ? json::object() : json::parse(stated->second);
    for (auto [changes, target] : std::views::zip(changes_, kTargets)) {
      for (auto& [name, change] : changes) {
        change.scale = scale;
        complete(change, name, target, settings);
      }
    }
  } catch (const json::exception& error) {
    fail("{}: its lora_adapter_metadata is not valid: {}", origin_, error.what());
  }
}

void Lora::add(const std::string& stored_name, const Tensor& tensor) {
  static const std::regex pattern(
      "(?:(lora_te2|text_encoder_2)_|(lora_te1?|text_encoder)_|lora_unet_|unet_)?(.+?)"
      "_(?:lora_(?:linear_layer_)?(?:(down|A)|(up|B))(?:_default)?_weight|alpha)");
  const std::string name = flat(stored_name);
  std::smatch match;
  if (name.size() > kMaxNameBytes || !std::regex_match(name, match, pattern)) {
    refuse("{}: tensor '{:.200}' is not part of a plain LoRA; DoRA, LoHa, LoKr and full weights are not implemented",
           origin_, stored_name);
  }
  const Target target = match[1].matched ? Target::TextEncoder2 : match[2].matched ? Target::TextEncoder : Target::UNet;
  Change& change =
      changes_[std::to_underlying(target)][weight_name(target, without_processor(match.str(3), target) + "_weight")];
  change.stored_name = stored_name;
  const bool is_alpha = !match[4].matched && !match[5].matched;
  Tensor& matrix = match[4].matched ? change.down : change.up;
  if (is_alpha ? change.alpha.has_value() : matrix.defined())
    refuse("{}: tensor '{}' is there under two names", origin_, stored_name);
  if (is_alpha ? tensor.numel() != 1 : tensor.dim() < 2 || tensor.numel() == 0 || !tensor.is_floating_point())
    fail("{}: tensor '{}' cannot have the shape {} and its type", origin_, stored_name, tensor.sizes().vec());
  if (is_alpha) change.alpha = tensor.to(at::kDouble).item<double>();
  if (!is_alpha) matrix = tensor.flatten(1);
}

void Lora::complete(Change& change, const std::string& name, const char* target, const json& settings) const {
  if (!change.down.defined() || !change.up.defined() || change.up.size(1) != change.down.size(0))
    fail("{}: tensor '{}' lacks its other half, or differs from it in rank", origin_, change.stored_name);
  const auto key = [&](const char* setting) { return fmt::format("{}.{}", target, setting); };
  const auto rank = static_cast<double>(change.down.size(0));
  double alpha = settings.value(key("lora_alpha"), rank);
  const json own_alphas = settings.value(key("alpha_pattern"), json::object());
  for (const auto& [layer, value] : own_alphas.items()) {
    if (layer.find_first_of("^$*+?|([\\") != std::string::npos)
      refuse("{}: its alpha_pattern has the regular expression {:?}, which is not implemented", origin_, layer);
    if (("_" + name).ends_with("_" + clip_name(flat(layer)) + "_weight")) alpha = value;
  }
  change.scale *= change.alpha.value_or(alpha) / (settings.value(key("use_rslora"), false) ? std::sqrt(rank) : rank);
}

nn::Component Lora::merged(Target target, nn::Component network, at::Device device) const {
  const std::map<std::string, Change>& changes = changes_[std::to_underlying(target)];
  Tensors weights;
  for (const auto& [name, tensor] : network.stored()) weights[weight_name(target, name)] = tensor;
  for (const auto& [name, change] : changes) {
    const Tensor weight = optional_in(weights, name);
    if (!weight.defined() || weight.dim() < 2 || weight.size(0) != change.up.size(0) ||
        weight.numel() != change.up.size(0) * change.down.size(1)) {
      refuse("{}: tensor '{}' fits no layer of {}; the LoRA may be for another model than SDXL", origin_,
             change.stored_name, network.config.origin());
    }
  }
  network.source.get = [changes, target, device, get = network.source.get](const std::string& name,
                                                                           const nn::Shape& shape, nn::Init init) {
    Tensor weight = get(name, shape, init);
    const auto found = changes.find(weight_name(target, name));
    if (found == changes.end()) return weight;
    const auto exact = [&](const Tensor& x) { return x.to(device).to(at::kFloat); };
    const Change& change = found->second;
    return at::addmm(exact(weight).flatten(1), exact(change.up), exact(change.down), 1, change.scale).reshape(shape);
  };
  return network;
}

}  // namespace mcr::sdxl
