#pragma once

#include <atomic>
#include <thread>

#include "ranks/backends.h"

namespace mcr::ranks {

/// Ends the job, with one message on each node, when a rank fails, dies or hangs.
///
/// A thread in each rank posts a heartbeat to the store and reads the others'. A rank without a heartbeat is dead or
/// frozen. A rank works while its main thread uses the processor or enters collectives; when none has worked for the
/// timeout, the one that has entered the fewest collectives is holding up the rest.
class Watch {
 public:
  /// Ends the process at once with this exit status. Other threads may be blocked for good, so nothing can unwind.
  using Exit = void (*)(int status);

  /// Call it on the rank's main thread.
  Watch(const Placement& placement, std::chrono::seconds timeout, Exit exit);
  /// For a job that has ended well. The store's host waits for the others to leave.
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  void enter_collective() {
    ++collectives_;
    ++work_;
  }
  /// Waiting for a GPU keeps the processor busy, so while this is set, only collectives and its end count as work.
  void set_spinning(bool spinning) {
    spinning_ = spinning;
    ++work_;
  }
  bool is_spinning() const { return spinning_; }

  /// True for the first of all ranks to ask with this key.
  bool is_first(const std::string& key) const;

  /// Ends the job for this rank's own error.
  [[noreturn]] void fail(const std::string& message, int status);
  /// Ends the job after a collective has failed, naming the rank that caused it if there is one.
  [[noreturn]] void lose_contact(const std::string& message);

 private:
  /// What is known of a rank. Times are in rounds, so that they stand still while the whole job is suspended.
  struct Peer {
    std::string name;
    int64_t beat = 0, work = 0, collectives = 0;
    int64_t silent = 0, idle = 0;
  };

  void run(const std::stop_token& stop);
  void exchange();
  std::string verdict() const;
  std::string store_is_lost() const;
  [[noreturn]] void end_job(std::string message, int status);

  Placement placement_;
  std::chrono::seconds timeout_;
  Exit exit_;
  Store server_, store_;
  std::string name_;
  clockid_t main_clock_{};
  int64_t main_time_ = 0, beat_ = 0;
  std::vector<Peer> peers_;
  std::atomic<int64_t> collectives_ = 0, work_ = 0;
  std::atomic<bool> spinning_ = false, suspicious_ = false, ending_ = false;
  std::jthread thread_;
};

}  // namespace mcr::ranks
