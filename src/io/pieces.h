#pragma once

#include "io/files.h"

namespace mcr::io {

/// Hands over a file's bytes 4 MiB at a time, so that its size costs no memory.
inline void read_in_pieces(const fs::path& file, const Append& take) {
  constexpr int64_t kPiece = 1 << 22;
  for (int64_t offset = 0; std::cmp_less(offset, fs::file_size(file)); offset += kPiece)
    take(Blob(file, offset, kPiece).read());
}

}  // namespace mcr::io
