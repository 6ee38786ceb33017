#include "stop_signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

namespace mcr::tools {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

std::atomic<bool> requested = false;
constinit std::atomic<Clock::rep> requested_at = 0;
std::atomic<bool> kills = false;

void on_signal(int number) {
  const Clock::duration now = Clock::now().time_since_epoch();
  if (!requested.exchange(true)) {
    requested_at = now.count();
  } else if (kills && number != SIGHUP && now - Clock::duration(requested_at) > std::chrono::seconds(1)) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

void keep_signals_off_workers() {
  // Ctrl-C also ends the `tee` that reads the messages, and that must not cost the checkpoint.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kStopSignals) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    while (true) pause();
  }).detach();
}

void stop_on_signals(bool second_kills) {
  kills = second_kills;
  for (const int number : kStopSignals) {
    if (std::signal(number, on_signal) == SIG_IGN && number == SIGHUP) std::signal(number, SIG_IGN);  // under nohup
  }
}

bool stop_requested() { return requested; }

}  // namespace mcr::tools
