#pragma once

#include "mcr/remover.h"
#include "remove/engine_pool.h"

namespace mcr::removal {

/// Reads, fills and writes the jobs, whose windows share batches. Gives each job's failure, or null.
std::vector<std::exception_ptr> remove_files(std::span<const Job> jobs, const Engine& engine,
                                             const RemovalOptions& options);

/// The same for any number of jobs, in small groups on several threads, so that the devices paint one group while
/// others are read and written. The groups depend only on the jobs, and so do the results.
/// A group takes no more photos once it has `group_pixels`, and larger ones leave room for fewer groups at a time.
void remove_in_groups(std::span<const Job> jobs, EnginePool& pool, const RemovalOptions& options, const OnDone& on_done,
                      int64_t group_pixels = 32'000'000);

}  // namespace mcr::removal
