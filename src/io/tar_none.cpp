#include "core/error.h"
#include "io/tar.h"

namespace mcr::io {

void walk_tar(const fs::path& file, int64_t, const std::function<bool(const TarMember&)>&) {
  refuse("{}: this build reads no tar archives; make one with `./run build`", file.string());
}

}  // namespace mcr::io
