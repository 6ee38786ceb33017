#include "train/shared_component.h"

namespace mcr::train {

nn::Component open_on_leader(const io::fs::path& folder, ranks::Group& group) {
  const auto own = group.leads() ? std::optional(nn::open_component(folder)) : std::nullopt;
  const auto get = [own, &group](const std::string& name, const nn::Shape& shape, nn::Init init) {
    return group.sum(own ? own->source.get(name, shape, init).to(at::kFloat) : at::zeros(shape));
  };
  const auto config = nlohmann::json::parse(group.share(own ? own->config.json().dump() : ""));
  return {{config, (folder / "config.json").string()}, {get}};
}

}  // namespace mcr::train
