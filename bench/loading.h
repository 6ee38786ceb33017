#pragma once

#include "core/config.h"
#include "core/json.h"

namespace mcr::bench {

/// Times the start-up of a run on the config's data, and then what its loaders do for `count` photos: decoding, the
/// three masks, the latent cache's lookup and the noise.
nlohmann::json time_loading(Config config, int count);

}  // namespace mcr::bench
