#include "launcher.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/error.h"
#include "core/log.h"
#include "ranks/backends.h"
#include "stop_signals.h"
#include "train/loop.h"

namespace mcr::tools {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kTimeToFollow = 3s;  // for the others to end by themselves, once a rank has failed

pid_t spawn(char** argv, std::vector<std::string> settings) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto overrides = [&](const std::string& own) { return own.starts_with(text.substr(0, text.find('=') + 1)); };
    if (std::ranges::none_of(settings, overrides)) settings.emplace_back(text);
  }
  std::vector<char*> environment(settings.size() + 1);
  std::ranges::transform(settings, environment.begin(), [](std::string& setting) { return setting.data(); });
  const std::string program = std::filesystem::canonical("/proc/self/exe");
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail("cannot start a rank: {}", std::generic_category().message(errno));
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent) execve(program.c_str(), argv, environment.data());
  _exit(127);
}

/// Why a rank has ended, unless it has said so itself.
std::string cause_of(int status) {
  if (WIFEXITED(status)) return WEXITSTATUS(status) > 2 ? fmt::format("ended with status {}", WEXITSTATUS(status)) : "";
  const std::string cause = fmt::format("died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return WTERMSIG(status) == SIGKILL
             ? fmt::format("{}. If the system ran out of memory, {}", cause, train::kMemoryAdvice)
             : cause;
}

int supervise(std::map<pid_t, int> ranks) {
  const auto signal_all = [&](int number) {
    for (const pid_t process : std::views::keys(ranks)) kill(process, number);
  };
  int result = 0;
  bool passed_on = false;
  Clock::time_point deadline = Clock::time_point::max();
  while (!ranks.empty()) {
    if (stop_requested() && !std::exchange(passed_on, true)) signal_all(SIGTERM);
    if (Clock::now() > deadline) signal_all(SIGKILL);
    int status = 0;
    const auto ended = ranks.extract(waitpid(-1, &status, WNOHANG));
    if (!ended) std::this_thread::sleep_for(20ms);
    if (!ended || status == 0 || result != 0) continue;
    result = WIFEXITED(status) && WEXITSTATUS(status) == 2 ? 2 : 1;
    const std::string cause = cause_of(status);
    deadline = Clock::now() + (cause.empty() ? kTimeToFollow : 0s);
    if (stop_requested() && WIFSIGNALED(status) && (WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGINT)) {
      logger().warn("stopped before the first step");
    } else if (!cause.empty()) {
      logger().error("rank {} (process {}) {}", ended.mapped(), ended.key(), cause);
    }
  }
  return result;
}

}  // namespace

int launch(const ranks::Placement& node, int count, char** argv) {
  stop_on_signals(true);
  std::signal(SIGCHLD, SIG_DFL);
  ranks::Placement placement = node;
  placement.size = node.size * count;
  placement.local_size = count;
  ranks::Store store;
  if (placement.on_one_node()) {
    placement.port = 0;
    const auto server = ranks::serve_store(placement);
    placement.port = server->getPort();
    placement.launcher_hosts_store = true;
    store = server;
  }
  setenv("OMP_NUM_THREADS", std::to_string(std::max(1, cv::getNumberOfCPUs() / count)).c_str(), 0);
  std::map<pid_t, int> ranks;
  for (placement.local_rank = 0; placement.local_rank < count; ++placement.local_rank) {
    placement.rank = node.rank * count + placement.local_rank;
    ranks[spawn(argv, placement.environment())] = placement.rank;
  }
  return supervise(std::move(ranks));
}

}  // namespace mcr::tools
