#include "core/error.h"
#include "io/hub/repository.h"

namespace mcr::io::hub {

Listing list(const Repository& repository) {
  refuse("{0}: this build downloads nothing; get it with `hf download {0}`", repository.name);
}

void download(const Repository& repository, const fs::path&, const OnDownload&) { list(repository); }

}  // namespace mcr::io::hub
