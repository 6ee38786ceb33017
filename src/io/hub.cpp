#include "io/hub.h"

#include <regex>

#include "core/error.h"
#include "io/folders.h"
#include "io/hub/environment.h"
#include "io/weight_files.h"

namespace mcr::io {
namespace {

constexpr size_t kMaxNameBytes = 1024;

bool is_setting(std::string_view name) {
  return (name.ends_with(".json") || name.ends_with(".txt")) && !name.contains(".index.");
}

}  // namespace

ModelFiles::ModelFiles(const std::string& name, OnDownload on_download)
    : path_(name), on_download_(std::move(on_download)) {
  if (std::error_code error; fs::exists(path_, error)) return;
  static const std::regex pattern(R"((hf://)?((\w[\w.-]*)/\w[\w.-]*)(?:@(\w[\w.-]*))?((?:/[^/.][^/]*)*)/?)");
  std::smatch match;
  if (name.size() > kMaxNameBytes || !std::regex_match(name, match, pattern))
    refuse("{}: no such file or folder", name);
  hub::Repository& repository = repository_.emplace(match.str(2), match[4].matched ? match.str(4) : "main");
  within_ = fs::path(match.str(5)).relative_path();
  // A mistyped path is no business of the hub's.
  const bool looks_local = fs::is_directory(match.str(3)) || match.str(2).ends_with(".safetensors");
  if (!match[1].matched && looks_local && !fs::exists(repository.folder()))
    refuse("{0}: no such file or folder; if it is on the hub, write hf://{0}", name);

  if (!hub::is_commit(repository.revision)) {
    const fs::path reference = repository.folder() / "refs" / repository.revision;
    std::string commit = fs::exists(reference) ? read_file(reference, 40) : "";
    if (!hub::is_commit(commit)) write_file(reference, commit = listing().commit);
    repository.revision = commit;
  }
  path_ = within_.empty() ? repository.snapshot() : repository.snapshot() / within_;
  if (within_.extension() == ".safetensors") download(within_);
}

const hub::Listing& ModelFiles::listing() {
  // A commit's files never change, so their list is kept beside the snapshots.
  const auto kept = [&](const std::string& commit) { return repository_->folder() / ".mcr-listings" / commit; };
  if (!listing_ && fs::exists(kept(repository_->revision)))
    failure_of([&] { listing_ = hub::Listing::parse(read_file(kept(repository_->revision))); });
  if (listing_) return *listing_;
  check_online();
  listing_ = hub::list(*repository_);
  failure_of([&] { write_file(kept(listing_->commit), listing_->text(), Durability::Cache); });  // if it may be written
  return *listing_;
}

void ModelFiles::check_online() const {
  if (hub::is_offline()) {
    refuse(
        "{0}: no such folder, and what is needed of it is not in Hugging Face's cache; unset HF_HUB_OFFLINE, or get "
        "it with `hf download {0}`",
        repository_->name);
  }
}

std::vector<std::string> ModelFiles::remote_names(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::path& file : listing().files) {
    if (file == within_ / folder / file.filename()) names.push_back(file.filename());
  }
  return names;
}

void ModelFiles::download(const fs::path& file) const {
  if (fs::exists(repository_->snapshot() / file)) return;
  check_online();
  hub::download(*repository_, file, on_download_);
}

fs::path ModelFiles::settings(const fs::path& folder, const std::vector<std::string>& marks) {
  fs::path place = folder.empty() ? path_ : path_ / folder;
  if (!repository_ || std::ranges::any_of(marks, [&](const std::string& mark) { return fs::exists(place / mark); }))
    return place;
  std::vector<std::string> names = remote_names(folder);
  std::ranges::stable_partition(names, [&](const std::string& name) { return !std::ranges::contains(marks, name); });
  for (const std::string& name : names | std::views::filter(is_setting)) download(within_ / folder / name);
  return place;
}

fs::path ModelFiles::weights(const fs::path& folder) {
  fs::path place = folder.empty() ? path_ : path_ / folder;
  // A lone file of another name may be only the one of several that somebody has fetched.
  if (!repository_ || is_file() || has_weights(place, hub::is_offline())) return place;
  settings(folder);
  const std::vector<std::string> names = remote_names(folder);
  if (names.empty()) return place;
  const std::string entry = choose_weights(names, repository_->name / within_ / folder, true);
  download(within_ / folder / entry);
  for (const std::string& shard : files_of_weights(place / entry)) download(within_ / folder / shard);
  return place;
}

std::string ModelFiles::hub_name() const {
  for (const fs::path& part : fs::absolute(path_).lexically_normal()) {
    std::smatch match;
    if (std::regex_match(part.native(), match, std::regex("models--(.+?)--(.+)")))
      return match.str(1) + "/" + match.str(2);
  }
  return "";
}

std::string ModelFiles::identity() const {
  if (repository_) return repository_->revision / within_;
  std::string text = fs::canonical(path_);
  const auto add = [&](const fs::path& file) {
    std::error_code broken_link;
    text += fmt::format(" {} {}", fs::file_size(file, broken_link),
                        fs::last_write_time(file, broken_link).time_since_epoch().count());
  };
  const auto counts = [](std::string_view name) { return is_setting(name) || name.ends_with(".safetensors"); };
  const StringTable names = is_file() ? StringTable() : list_files(path_, counts);
  for (const std::string_view name : names.all()) add(path_ / name);
  if (is_file()) add(path_);
  return text;
}

fs::path find_model(const std::string& name, const OnDownload& on_download) {
  return ModelFiles(name, on_download).weights("");
}

}  // namespace mcr::io
