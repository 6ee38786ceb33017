#include "io/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <random>

#include "core/error.h"

namespace mcr::io {
namespace {

constexpr std::string_view kPartial = ".partial-";
constexpr size_t kSyncBytes = 1 << 30;  // one wait for all of a huge file could pass for a hang

[[noreturn]] void fail_on(const fs::path& file, std::string_view action) {
  fail("{}: cannot {}: {}", file.string(), action, std::generic_category().message(errno));
}

}  // namespace

Descriptor::Descriptor(const fs::path& file, int flags)
    : file_(file), descriptor_(open(file.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_on(file, "open");
}

Descriptor::~Descriptor() { close(descriptor_); }

void Descriptor::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) fail_on(file_, "write");
    bytes.remove_prefix(written);
  }
}

void Descriptor::sync() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL)
    fail_on(file_, "write");  // EINVAL: nothing to sync on this file system
}

std::string Blob::read(size_t limit) const {
  std::error_code error;
  const auto whole = static_cast<int64_t>(fs::file_size(file, error));
  if (error) fail("{}: cannot read: {}", file.string(), error.message());
  const Descriptor input(file, O_RDONLY);
  std::string bytes(std::min<size_t>(std::clamp<int64_t>(whole - offset, 0, size), limit), '\0');
  for (int64_t done = 0; done < std::ssize(bytes);) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(input.get(), &bytes[done], bytes.size() - done, offset + done));
    if (count < 0) fail_on(file, "read");
    if (count == 0) fail("{}: became shorter while it was read", file.string());
    done += count;
  }
  return bytes;
}

nlohmann::json read_json(const fs::path& file) {
  try {
    return nlohmann::json::parse(read_file(file));
  } catch (const nlohmann::json::exception& error) {
    fail("{}: not valid JSON: {}", file.string(), error.what());
  }
}

void write_atomically(const fs::path& file, const std::function<void(const Append&)>& produce, Durability durability) {
  const fs::path folder = fs::absolute(file).parent_path();
  // Processes on several machines may share the folder.
  const fs::path partial = folder / fmt::format("{}{}-{:x}", kPartial, getpid(), std::random_device()());
  try {
    fs::create_directories(folder);
    const Descriptor output(partial, O_WRONLY | O_CREAT | O_TRUNC);
    flock(output.get(), LOCK_EX | LOCK_NB);  // tells that its writer lives, where the file system can
    size_t unsynced = 0;
    produce([&](std::string_view bytes) {
      output.append(bytes);
      unsynced += bytes.size();
      if (unsynced < kSyncBytes || durability != Durability::PowerLoss) return;
      output.sync();
      unsynced = 0;
    });
    if (durability == Durability::PowerLoss) output.sync();
    fs::rename(partial, file);
  } catch (const std::exception& error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    fail("{} was not written: {}", file.string(), error.what());
  }
  if (durability == Durability::PowerLoss) Descriptor(folder, O_RDONLY).sync();
}

void remove_partial_files(const fs::path& folder, bool below) {
  if (!fs::is_directory(folder)) return;
  for (fs::recursive_directory_iterator entry(folder); entry != fs::end(entry); ++entry) {
    if (!below) entry.disable_recursion_pending();
    if (!entry->path().filename().string().starts_with(kPartial)) continue;
    failure_of([&] {  // its writer may finish meanwhile
      const Descriptor partial(*entry, O_WRONLY);
      if (flock(partial.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) fs::remove(*entry);
    });
  }
}

void write_file(const fs::path& file, std::string_view bytes, Durability durability) {
  write_atomically(file, [&](const Append& append) { append(bytes); }, durability);
}

void write_json(const fs::path& file, const nlohmann::json& value) { write_file(file, value.dump(2) + "\n"); }

}  // namespace mcr::io
