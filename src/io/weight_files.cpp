#include "io/weight_files.h"

#include <regex>

#include "core/error.h"

namespace mcr::io {
namespace {

fs::path choose_entry(const fs::path& folder) {
  // The variant stands before ".safetensors" in a single file, and on either side of ".index" in an index.
  static const std::regex pattern(
      R"((?:diffusion_pytorch_model|model)(?:\.(\w+))?\.safetensors(?:(?:\.(\w+))?\.index(?:\.(\w+))?\.json)?)");
  std::map<std::string, fs::path> variants;
  for (const auto& item : fs::directory_iterator(folder)) {
    const std::string name = item.path().filename().string();
    std::smatch match;
    if (!std::regex_match(name, match, pattern)) continue;
    fs::path& chosen = variants[match.str(1) + match.str(2) + match.str(3)];
    chosen = std::max(chosen, item.path());  // an index wins over a single file, as in diffusers
  }
  for (const char* preferred : {"", "fp32", "fp16", "bf16"}) {
    if (variants.contains(preferred)) return variants[preferred];
  }
  if (variants.empty()) {
    fail("{}: no diffusion_pytorch_model.safetensors or model.safetensors here (.bin files are not read)",
         folder.string());
  }
  if (variants.size() > 1) fail("{}: holds several variants of the weights; keep the one to use", folder.string());
  return variants.begin()->second;
}

}  // namespace

WeightFiles::WeightFiles(const fs::path& folder) : entry_(choose_entry(folder)) {
  if (entry_.extension() == ".json") {
    open_shards();
  } else {
    files_.emplace_back(entry_);
  }
}

void WeightFiles::open_shards() {
  const nlohmann::json index = read_json(entry_);
  if (!index.contains("weight_map")) fail("{}: has no weight_map", entry_.string());
  std::map<fs::path, size_t> opened;
  for (const auto& [name, value] : index["weight_map"].items()) {
    const fs::path shard = value.is_string() ? value.get<std::string>() : "";
    if (shard.empty() || shard.has_parent_path() || !fs::is_regular_file(entry_.parent_path() / shard)) {
      fail("{}: tensor '{}' is in {}, which is not a file in this folder", entry_.string(), name, value.dump());
    }
    const auto [place, is_new] = opened.emplace(shard, files_.size());
    if (is_new) files_.emplace_back(entry_.parent_path() / shard);
    shard_of_[name] = place->second;
  }
}

bool WeightFiles::contains(const std::string& name) const {
  return entry_.extension() == ".json" ? shard_of_.contains(name) : files_[0].contains(name);
}

Tensor WeightFiles::get(const std::string& name, at::IntArrayRef shape) const {
  if (!contains(name)) fail("{}: tensor '{}' is missing", entry_.string(), name);
  return files_[shard_of_.empty() ? 0 : shard_of_.at(name)].get(name, shape);
}

}  // namespace mcr::io
