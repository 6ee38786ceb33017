#include "io/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

#include "core/error.h"

namespace mcr::io {
namespace {

constexpr std::string_view kPartial = ".partial-";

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

std::string read_file(const fs::path& file, size_t limit) {
  std::error_code error;
  const size_t size = fs::file_size(file, error);
  if (error) fail("{}: cannot read: {}", file.string(), error.message());
  std::string bytes(std::min(size, limit), '\0');
  if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes))) fail_on(file, "read");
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
  static std::atomic<int> counter;
  const fs::path folder = fs::absolute(file).parent_path();
  const fs::path partial = folder / fmt::format("{}{}-{}", kPartial, getpid(), counter++);
  fs::create_directories(folder);
  try {
    const Descriptor output(partial, O_WRONLY | O_CREAT | O_TRUNC);
    produce([&](std::string_view bytes) { output.append(bytes); });
    if (durability == Durability::PowerLoss) output.sync();
    fs::rename(partial, file);
  } catch (const std::exception& error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    fail("{} was not written: {}", file.string(), error.what());
  }
  if (durability == Durability::PowerLoss) Descriptor(folder, O_RDONLY).sync();
}

bool is_partial(const fs::path& file) { return file.filename().string().starts_with(kPartial); }

void write_file(const fs::path& file, std::string_view bytes, Durability durability) {
  write_atomically(file, [&](const Append& append) { append(bytes); }, durability);
}

void write_json(const fs::path& file, const nlohmann::json& value) { write_file(file, value.dump(2) + "\n"); }

}  // namespace mcr::io
