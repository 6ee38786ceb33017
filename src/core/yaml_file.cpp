#include "core/yaml_file.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <fstream>

#include "core/error.h"

namespace mcr {
namespace {

constexpr int kMaxDepth = 8;
constexpr uintmax_t kMaxBytes = 1 << 20;

void flatten(const YAML::Node& map, const std::string& prefix, const std::string& file, int depth,
             std::map<std::string, Config::Entry>& entries) {
  for (const auto& item : map) {
    const std::string key = prefix + item.first.Scalar();
    const std::string place = fmt::format("{}:{}", file, item.first.Mark().line + 1);
    if (depth > kMaxDepth || entries.size() > 1000)
      refuse("{}: the config nests too deeply or has too many keys", place);
    if (item.second.IsMap() && item.second.size() > 0) {
      flatten(item.second, key + ".", file, depth + 1, entries);
      continue;
    }
    Config::Entry entry{.place = place, .is_list = item.second.IsSequence()};
    if (item.second.IsScalar()) entry.value = item.second.Scalar();
    const auto [earlier, is_new] = entries.emplace(key, entry);
    if (!is_new) refuse("{}: '{}' is already set at {}", place, key, earlier->second.place);
  }
}

/// What looks like a space and is none to YAML, as the end of an error message.
std::string unseen_cause(const std::filesystem::path& file) {
  std::ifstream input(file);
  std::string line;
  for (int number = 1; std::getline(input, line); ++number) {
    if (line.find('\t') < line.find_first_not_of(" \t"))
      return fmt::format("; line {} has a tab, where spaces are needed", number);
    if (line.contains("\u00A0")) return fmt::format("; line {} has a no-break space", number);
  }
  return "";
}

/// At a comma outside any brackets, yaml-cpp finds empty documents until memory runs out. This notices that it is
/// stuck.
struct StallCheck : YAML::EventHandler {
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray comma or other sign");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  int last = -1;
};

}  // namespace

std::map<std::string, Config::Entry> read_yaml(const std::filesystem::path& file) {
  if (!std::filesystem::is_regular_file(file)) refuse("{}: no such config file", file.string());
  if (std::filesystem::file_size(file) > kMaxBytes) refuse("{}: over 1 MiB, so not a config file", file.string());
  std::map<std::string, Config::Entry> entries;
  try {
    std::ifstream input(file);
    YAML::Parser parser(input);
    for (StallCheck check; parser.HandleNextDocument(check);) {
    }
    for (const YAML::Node& document : YAML::LoadAllFromFile(file.string())) {
      if (!document.IsMap() && !document.IsNull())
        refuse("{}: a config is a list of `key: value` lines", file.string());
      flatten(document, "", file.string(), 0, entries);
    }
  } catch (const YAML::Exception& error) {
    refuse("{}:{}: not valid YAML: {}{}", file.string(), error.mark.line + 1, error.msg, unseen_cause(file));
  }
  return entries;
}

}  // namespace mcr
