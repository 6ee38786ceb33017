#pragma once

#include "io/files.h"

namespace mcr::io {

struct TarMember {
  Blob content;
  int64_t header = 0;  ///< where a later walk can start at this member
};

/// Visits the files of an uncompressed tar archive, from the header at byte `start`, for as long as `visit` gives true.
/// Only headers are read. Damage is an error, once the members before it have been visited.
/// The build chooses tar_libarchive.cpp or tar_none.cpp.
void walk_tar(const fs::path& file, int64_t start, const std::function<bool(const TarMember&)>& visit);

}  // namespace mcr::io
