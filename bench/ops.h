#pragma once

#include "core/device.h"

namespace mcr::bench {

/// Prints a line of JSON for each of our own operations at each of SDXL's shapes, with its time and its plain twin's,
/// forward and with the backward pass. `side` is the picture's.
void time_operations(const Compute& compute, int64_t batch, int64_t side, int runs);

/// The rate of a large matrix product, in FLOP/s.
double product_rate(const Compute& compute);

}  // namespace mcr::bench
