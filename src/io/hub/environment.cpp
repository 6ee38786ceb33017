#include "io/hub/environment.h"

#include "core/strings.h"

namespace mcr::io::hub {
namespace {

fs::path path_in(std::initializer_list<const char*> names, const fs::path& fallback) {
  std::string path = variable(names);
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, variable({"HOME"}));
  return path.empty() ? fallback : fs::path(path);
}

bool is_on(std::initializer_list<const char*> names) {
  return std::ranges::contains(std::array{"1", "on", "yes", "true"}, lower_case(variable(names)));
}

fs::path home() {
  return path_in({"HF_HOME"}, path_in({"XDG_CACHE_HOME"}, fs::path(variable({"HOME"})) / ".cache") / "huggingface");
}

}  // namespace

std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return "";
}

fs::path cache_folder() { return path_in({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home() / "hub"); }

std::string endpoint() {
  const std::string given = variable({"HF_ENDPOINT"});
  return given.empty() ? "https://huggingface.co" : given.substr(0, given.find_last_not_of('/') + 1);
}

std::string token() {
  if (is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  const fs::path file = path_in({"HF_TOKEN_PATH"}, home() / "token");
  if (std::error_code unreadable; token.empty() && fs::exists(file, unreadable)) token = read_file(file);
  std::erase_if(token, [](char letter) { return letter <= ' '; });
  return token;
}

bool is_offline() { return is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}); }

}  // namespace mcr::io::hub
