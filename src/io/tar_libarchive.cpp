#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/error.h"
#include "io/tar.h"

namespace mcr::io {

void walk_tar(const fs::path& file, int64_t start, const std::function<bool(const TarMember&)>& visit) {
  const Descriptor input(file, O_RDONLY);
  const int64_t size = lseek(input.get(), 0, SEEK_END);
  lseek(input.get(), start, SEEK_SET);
  posix_fadvise(input.get(), 0, 0, POSIX_FADV_RANDOM);  // reading ahead would fetch the pictures too

  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  archive_entry* entry = nullptr;
  const bool opened = archive_read_open_fd(reader.get(), input.get(), 4096) == ARCHIVE_OK;
  while (opened) {
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF) break;
    if (status == ARCHIVE_EOF) return;
    const char* name = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) != AE_IFREG || name == nullptr) continue;
    const TarMember member{{file, start + archive_filter_bytes(reader.get(), 0), archive_entry_size(entry), name},
                           start + archive_read_header_position(reader.get())};
    if (member.content.size > size - member.content.offset) fail("{}: is cut off within {}", file.string(), name);
    if (!visit(member)) return;
  }
  const char* cause = archive_error_string(reader.get());
  fail("{}: is damaged, or not an uncompressed tar archive: {}", file.string(), cause == nullptr ? "" : cause);
}

}  // namespace mcr::io
