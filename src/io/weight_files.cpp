#include "io/weight_files.h"

#include <regex>
#include <set>

#include "core/error.h"

namespace mcr::io {
namespace {

/// The variant stands before ".safetensors" in a single file, and on either side of ".index" in an index.
const std::regex& usual_names() {
  static const std::regex pattern(R"((?:diffusion_pytorch_model|model|pytorch_lora_weights)(?:\.(\w+))?)"
                                  R"(\.safetensors(?:(?:\.(\w+))?\.index(?:\.(\w+))?\.json)?)");
  return pattern;
}

fs::path entry_of(const fs::path& place) {
  if (fs::is_regular_file(place)) return place;
  if (!fs::is_directory(place)) refuse("{}: no such file or folder", place.string());
  std::vector<std::string> names;
  for (const fs::path& file : fs::directory_iterator(place)) names.push_back(file.filename());
  return place / choose_weights(names, place);
}

}  // namespace

std::string choose_weights(const std::vector<std::string>& names, const fs::path& folder, bool to_download) {
  std::map<std::string, std::string> variants;
  std::set<std::string> others;
  for (const std::string& name : names) {
    if (name.size() > NAME_MAX || name.starts_with('.')) continue;
    if (std::smatch match; std::regex_match(name, match, usual_names())) {
      std::string& chosen = variants[match.str(1) + match.str(2) + match.str(3)];
      chosen = std::max(chosen, name);  // an index wins over a single file, as in diffusers
    } else if (name.ends_with(".safetensors") && !name.contains("-of-0")) {
      others.insert(name);
    }
  }
  for (const char* preferred : {to_download ? "fp16" : "", "", "fp32", "fp16", "bf16"}) {
    if (variants.contains(preferred)) return variants[preferred];
  }
  if (!variants.empty()) others = std::views::values(variants) | std::ranges::to<std::set>();
  if (others.empty()) {
    fail("{}: no diffusion_pytorch_model.safetensors or model.safetensors here (.bin files are not read)",
         folder.string());
  }
  if (others.size() > 1)
    fail("{}: holds several variants of the weights; name the one to use: {:.400}", folder.string(),
         fmt::to_string(fmt::join(others, ", ")));
  return *others.begin();
}

std::vector<std::string> files_of_weights(const fs::path& entry) {
  if (entry.extension() != ".json") return {entry.filename()};
  const nlohmann::json index = read_json(entry);
  if (!index.contains("weight_map") || index["weight_map"].empty()) fail("{}: has no weight_map", entry.string());
  std::set<std::string> shards;
  for (const auto& [name, value] : index["weight_map"].items()) {
    const std::string shard = value.is_string() ? value.get<std::string>() : "";
    if (shard.empty() || shard.starts_with('.') || shard.contains('/') || shard.contains('\0'))
      fail("{}: tensor '{}' is in {:?}, which is not a file in this folder", entry.string(), name, shard);
    shards.insert(shard);
  }
  return {std::from_range, shards};
}

bool has_weights(const fs::path& folder, bool any_name) {
  std::vector<std::string> names;
  fs::path entry;
  return !failure_of([&] { names = files_of_weights(entry = entry_of(folder)); }) &&
         (any_name || std::regex_match(entry.filename().string(), usual_names())) &&
         std::ranges::all_of(names, [&](const std::string& name) { return fs::exists(folder / name); });
}

WeightFiles::WeightFiles(const fs::path& place) : entry_(entry_of(place)) {
  for (const std::string& file : files_of_weights(entry_)) {
    for (const std::string& name : files_.emplace_back(entry_.parent_path() / file).names())
      file_of_[name] = files_.size() - 1;
  }
}

Tensor WeightFiles::get(const std::string& name, at::IntArrayRef shape) const {
  if (!contains(name)) fail("{}: tensor '{}' is missing", entry_.string(), name);
  return files_[file_of_.at(name)].get(name, shape);
}

Tensors WeightFiles::all() const {
  Tensors tensors;
  for (const SafetensorsFile& file : files_) tensors.merge(file.all());
  return tensors;
}

}  // namespace mcr::io
