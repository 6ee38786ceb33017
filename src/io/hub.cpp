#include "io/hub.h"

#include <regex>

#include "core/error.h"

namespace mcr::io {
namespace {

fs::path cache_folder() {
  if (const char* cache = std::getenv("HF_HUB_CACHE")) return cache;
  if (const char* home = std::getenv("HF_HOME")) return fs::path(home) / "hub";
  if (const char* cache = std::getenv("XDG_CACHE_HOME")) return fs::path(cache) / "huggingface/hub";
  const char* home = std::getenv("HOME");
  return fs::path(home != nullptr ? home : "") / ".cache/huggingface/hub";
}

}  // namespace

fs::path find_model(const std::string& name) {
  if (fs::is_directory(name)) return name;
  if (fs::exists(name)) refuse("{}: is a file; give the model's folder, in diffusers' layout", name);
  std::smatch match;
  if (!std::regex_match(name, match, std::regex(R"((\w[\w.-]*)/(\w[\w.-]*))"))) refuse("{}: no such folder", name);

  const fs::path repository = cache_folder() / fmt::format("models--{}--{}", match.str(1), match.str(2));
  if (fs::exists(repository / "refs/main")) {
    const std::string commit = read_file(repository / "refs/main", 40);
    fs::path snapshot = repository / "snapshots" / fs::path(commit).filename();
    if (fs::is_directory(snapshot)) return snapshot;
  }
  refuse("{0}: no such folder, and not in Hugging Face's cache; if it is a hub model, get it with `hf download {0}`",
         name);
}

}  // namespace mcr::io
