#include "train/run_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <thread>

#include "core/error.h"

namespace mcr::train {

RunLock::RunLock(const Plan& plan) {
  using namespace std::chrono_literals;
  const io::fs::path& folder = plan.settings.output;
  std::error_code error;
  io::fs::create_directories(folder / "checkpoints", error);
  if (error) plan.config.reject("output", fmt::format("cannot be made at {}: {}", folder.string(), error.message()));
  file_.emplace(folder / ".lock", O_RDWR | O_CREAT);
  // A run that was just killed may take a moment to go.
  for (auto waited = 0ms; flock(file_->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; waited += 100ms) {
    if (waited == 2s) refuse("{}: another run is using this folder", folder.string());
    std::this_thread::sleep_for(100ms);
  }
  for (const char* part : {"checkpoints", "model", "validation", "latents"}) io::remove_partial_files(folder / part);
}

}  // namespace mcr::train
