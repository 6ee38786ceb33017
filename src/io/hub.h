#pragma once

#include <optional>

#include "io/hub/repository.h"

namespace mcr::io {

/// A model's file or folder: on this machine, or on the hub as "owner/model[@revision][/path]". A hub model lives in
/// Hugging Face's cache, and the network is used only for parts that are asked for and are not there.
class ModelFiles {
 public:
  /// A single file is downloaded at once.
  explicit ModelFiles(const std::string& name, OnDownload on_download = {});

  const fs::path& path() const { return path_; }
  bool is_file() const { return fs::is_regular_file(path_); }
  /// "owner/model" for a hub model, even if it was named by its place in the cache. Otherwise empty.
  std::string hub_name() const;
  /// A text that changes when the model does.
  std::string identity() const;

  /// A folder within it, with its JSON and text files, which are there once one of `marks` is.
  /// If the model has no such folder, it does not exist.
  fs::path settings(const fs::path& folder, const std::vector<std::string>& marks = {"config.json"});
  /// The same, with one variant of its weights. A single file is its own weights.
  fs::path weights(const fs::path& folder);

 private:
  const hub::Listing& listing();
  std::vector<std::string> remote_names(const fs::path& folder);
  void check_online() const;
  void download(const fs::path& file) const;

  fs::path path_;
  std::optional<hub::Repository> repository_;
  fs::path within_;
  std::optional<hub::Listing> listing_;
  OnDownload on_download_;
};

/// The file, or the folder with its weights, that `name` stands for.
fs::path find_model(const std::string& name, const OnDownload& on_download = {});

}  // namespace mcr::io
