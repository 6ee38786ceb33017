#include "ranks/placement.h"

#include <charconv>
#include <regex>

#include "core/error.h"

namespace mcr::ranks {
namespace {

std::string text(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int64_t number(const char* name, std::optional<int64_t> fallback, int64_t low, int64_t high) {
  const std::string typed = text(name);
  if (typed.empty() && fallback) return *fallback;
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(typed.data(), typed.data() + typed.size(), value);
  if (error != std::errc() || stop != typed.data() + typed.size() || value < low || value > high)
    refuse("the environment's {} must be a number from {} to {}, not '{}'", name, low, high, typed);
  return value;
}

int count(const char* name, std::optional<int> fallback, int low = 0, int high = 65535) {
  return static_cast<int>(number(name, fallback, low, high));
}

Placement from_torchrun() {
  Placement placement{.size = count("WORLD_SIZE", {}, 1), .host = text("MASTER_ADDR")};
  if (placement.size == 1) return {};
  placement.rank = count("RANK", {}, 0, placement.size - 1);
  placement.local_size = count("LOCAL_WORLD_SIZE", 1, 1, placement.size);
  if (placement.host.empty()) refuse("the environment has WORLD_SIZE but no MASTER_ADDR, the address of rank 0");
  if (placement.host == "localhost" || placement.host.starts_with("127.")) placement.local_size = placement.size;
  placement.local_rank = count("LOCAL_RANK", placement.rank % placement.local_size, 0, placement.rank);
  placement.port = count("MASTER_PORT", {}, 1);
  placement.launcher_hosts_store = text("TORCHELASTIC_USE_AGENT_STORE") == "True";
  placement.attempt = count("TORCHELASTIC_RESTART_COUNT", 0);
  return placement;
}

Placement from_srun() {
  Placement placement{.size = count("SLURM_STEP_NUM_TASKS", {}, 1), .host = text("MASTER_ADDR")};
  const int nodes = count("SLURM_STEP_NUM_NODES", 1, 1, placement.size);
  placement.rank = count("SLURM_PROCID", {}, 0, placement.size - 1);
  placement.local_rank = count("SLURM_LOCALID", 0, 0, placement.rank);
  placement.local_size = (placement.size + nodes - 1) / nodes;
  placement.has_node = nodes == placement.size;
  if (placement.host.empty()) placement.host = first_host(text("SLURM_STEP_NODELIST"));
  // Another for each step of each job, and below the ports that Linux hands out.
  const int64_t step = 61 * number("SLURM_JOB_ID", 0, 0, UINT32_MAX) + number("SLURM_STEP_ID", 0, 0, UINT32_MAX);
  placement.port = count("MASTER_PORT", 20000 + step % 9000, 1);
  return placement;
}

}  // namespace

std::optional<Placement> Placement::from_environment() {
  // A batch script has SLURM_PROCID and SLURM_NTASKS too, but only srun's tasks have the step's variables.
  const bool by_torchrun = !text("WORLD_SIZE").empty() && !text("RANK").empty();
  if (!by_torchrun && text("SLURM_STEP_NUM_TASKS").empty()) return std::nullopt;
  Placement placement = by_torchrun ? from_torchrun() : from_srun();
  if (placement.on_one_node() && !placement.launcher_hosts_store) placement.host = Placement().host;
  return placement;
}

std::vector<std::string> Placement::environment() const {
  return {fmt::format("RANK={}", rank),
          fmt::format("WORLD_SIZE={}", size),
          fmt::format("LOCAL_RANK={}", local_rank),
          fmt::format("LOCAL_WORLD_SIZE={}", local_size),
          fmt::format("MASTER_ADDR={}", host),
          fmt::format("MASTER_PORT={}", port),
          fmt::format("TORCHELASTIC_USE_AGENT_STORE={}", launcher_hosts_store ? "True" : "False")};
}

std::string first_host(std::string_view list) {
  const std::string first_numbers = std::regex_replace(std::string(list), std::regex(R"(\[([0-9]+)[^\]]*\])"), "$1");
  return first_numbers.substr(0, first_numbers.find(','));
}

}  // namespace mcr::ranks
