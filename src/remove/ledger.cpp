#include "remove/ledger.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <sstream>

#include "core/error.h"
#include "core/hash.h"
#include "core/log.h"
#include "io/pieces.h"

namespace mcr::removal {
namespace {

constexpr int kFormatVersion = 1;

uint64_t stamp_of(const Job& job) {
  uint64_t stamp = 0;
  for (const io::fs::path& input : {job.photo, job.mask}) {
    struct stat status{};
    stat(input.c_str(), &status);
    stamp = hash64(fmt::format("{} {} {}", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec), stamp);
  }
  return stamp;
}

std::string digest_of(const io::fs::path& file) {
  std::string digests;
  io::read_in_pieces(file, [&](std::string_view piece) { digests += digest(piece); });
  return digest(digests);
}

}  // namespace

Ledger::Ledger(const io::fs::path& output, const std::string& model, const RemovalOptions& options,
               const std::vector<Job>& jobs)
    : file_(output / ".mcr-done"),
      settings_(digest(fmt::format("{} {} {} {} {}", kFormatVersion, options.seed, options.grow.value_or(-1),
                                   options.invert, model))) {
  std::istringstream text(io::fs::exists(file_) ? io::read_file(file_) : "");
  lines_.insert_range(std::views::istream<std::string>(text));
  std::set<io::fs::path> folders;
  for (const Job& job : jobs) {
    stamps_[job.result] = stamp_of(job);
    if (folders.insert(job.result.parent_path()).second) io::remove_partial_files(job.result.parent_path(), false);
  }
}

std::string Ledger::line_for(const Job& job) const {
  const std::string result = digest_of(job.result);  // first, since it is the one that may be missing
  return digest(settings_ + result + digest_of(job.photo) + digest_of(job.mask));
}

bool Ledger::is_done(const Job& job) const {
  std::string line;
  return !lines_.empty() && !failure_of([&] { line = line_for(job); }) && lines_.contains(line);
}

void Ledger::add(const Job& job) {
  const std::exception_ptr failure = failure_of([&] {
    const std::string line = line_for(job);
    // A line that was cut short does not run into the next.
    if (stamp_of(job) == stamps_.at(job.result))
      io::Descriptor(file_, O_WRONLY | O_CREAT | O_APPEND).append("\n" + line);
  });
  if (failure) logger().warn("{} will be done again next time: {}", job.result.string(), describe(failure));
}

}  // namespace mcr::removal
