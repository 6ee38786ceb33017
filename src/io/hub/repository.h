#pragma once

#include "io/files.h"
#include "mcr/download.h"

namespace mcr::io::hub {

/// A model on the hub, and its place in the cache.
struct Repository {
  fs::path folder() const;
  fs::path snapshot() const { return folder() / "snapshots" / revision; }

  std::string name;      ///< "owner/model"
  std::string revision;  ///< a branch, a tag or a commit
};

bool is_commit(std::string_view text);

struct Listing {
  /// From the hub's JSON. Names that would lead out of a folder are left out.
  static Listing parse(std::string_view reply);
  /// What `parse` takes.
  std::string text() const;

  std::string commit;
  std::vector<fs::path> files;
};

// The build chooses client_curl.cpp or client_none.cpp for these two.

Listing list(const Repository& repository);

/// Brings a file into the snapshot of a commit, going on from where an earlier attempt stopped.
/// Several processes may ask for it at once.
void download(const Repository& repository, const fs::path& file, const OnDownload& on_download);

}  // namespace mcr::io::hub
