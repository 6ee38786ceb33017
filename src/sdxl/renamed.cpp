#include "sdxl/renamed.h"

#include "io/safetensors.h"
#include "sdxl/original_names.h"

namespace mcr::sdxl {

Renamed::Renamed(std::string origin, const Tensors& stored, std::string_view prefix,
                 const std::function<std::string(std::string)>& rename)
    : origin_(std::move(origin)) {
  for (const auto& [name, tensor] : stored) {
    if (!name.starts_with(prefix)) continue;
    const auto [place, is_new] = stored_names_.emplace(rename(flat(name.substr(prefix.size()))), name);
    if (!is_new) fail("{}: '{}' and '{}' are the same tensor", origin_, place->second, name);
    tensors_[place->first] = tensor;
  }
}

int64_t Renamed::extent(const std::string& name, int64_t dimension) const {
  if (!has(name) || tensors_.at(name).dim() <= dimension)
    fail("{}: tensor '{}' is missing or misshapen", origin_, name);
  return tensors_.at(name).size(dimension);
}

int Renamed::count(const std::string& pattern) const {
  int count = 0;
  while (has(fmt::format(fmt::runtime(pattern), count))) ++count;
  return count;
}

void Renamed::reshape(const std::function<Tensors(const std::string&, const Tensor&)>& change) {
  for (const auto& [name, tensor] : std::exchange(tensors_, {})) tensors_.merge(change(name, tensor));
}

nn::Component Renamed::component(const nlohmann::json& config) const {
  const auto self = std::make_shared<const Renamed>(*this);
  const auto get = [self](const std::string& name, const nn::Shape& shape, nn::Init) {
    Tensor tensor = optional_in(self->tensors_, flat(name));
    if (!tensor.defined()) fail("{}: tensor '{}' is missing", self->origin_, name);
    // The original code has convolutions of one pixel for some linear layers.
    if (shape.size() == 2 && tensor.dim() == 4) tensor = tensor.squeeze(at::IntArrayRef{2, 3});
    return io::checked_weight(tensor, shape, self->origin_, name);
  };
  return {{config, origin_}, {get, [self](const std::string& name) { return self->has(flat(name)); }}, [self] {
            return self->tensors_;
          }};
}

void Renamed::check_all_used(const std::function<void(const nn::Weights&)>& build) const {
  std::map<std::string, std::string> unused = stored_names_;
  const nn::Source source = component(nlohmann::json::object()).source;
  const nn::Source recording{[&](const std::string& name, const nn::Shape& shape, nn::Init init) {
    unused.erase(flat(name));
    return source.get(name, shape, init);
  }};
  build({recording, {}, nn::Role::Idle});
  if (!unused.empty()) {
    refuse("{}: is of a kind that is not implemented: SDXL has no place for {} of its tensors, such as '{}'", origin_,
           unused.size(), unused.begin()->second);
  }
}

}  // namespace mcr::sdxl
