#include "sdxl/model_card.h"

#include "core/error.h"

namespace mcr::sdxl {
namespace {

constexpr const char* kFileName = "mcr.json";
constexpr int kFormatVersion = 1;

}  // namespace

std::optional<ModelCard> ModelCard::read(const io::fs::path& folder) {
  const io::fs::path file = folder / kFileName;
  if (!io::fs::exists(file)) return std::nullopt;
  const nlohmann::json card = io::read_json(file);
  try {
    if (card.at("format_version") != kFormatVersion) {
      fail("{}: has format version {}, and this release reads {}", file.string(), card["format_version"].dump(),
           kFormatVersion);
    }
    return ModelCard{card.at("base"), card.at("size"), card.at("hole_value"), card.at("prompt")};
  } catch (const nlohmann::json::exception& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

void ModelCard::write(const io::fs::path& folder) const {
  io::write_json(folder / kFileName, {{"format_version", kFormatVersion},
                                      {"base", base},
                                      {"size", size},
                                      {"hole_value", hole_value},
                                      {"prompt", prompt}});
}

}  // namespace mcr::sdxl
