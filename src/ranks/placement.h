#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mcr::ranks {

/// Where this process stands in its job, and where the job's ranks meet.
struct Placement {
  /// What torchrun, srun or a parent process has put in the environment. None if nothing launched this process.
  static std::optional<Placement> from_environment();
  /// The `NAME=value` entries from which `from_environment` gives this placement.
  std::vector<std::string> environment() const;

  bool on_one_node() const { return local_size == size; }
  bool hosts_store() const { return rank == 0 && !launcher_hosts_store; }

  int rank = 0;
  int size = 1;
  int local_rank = 0;
  int local_size = 1;
  std::string host = "127.0.0.1";
  uint16_t port = 0;
  bool launcher_hosts_store = false;
  int attempt = 0;        ///< how often the launcher has restarted the job
  bool has_node = false;  ///< srun gave this task a node to itself, on which it may start several ranks
};

/// The first name in a Slurm host list such as "gpu[03-05,9],other".
std::string first_host(std::string_view list);

}  // namespace mcr::ranks
