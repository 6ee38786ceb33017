#include "io/formats/tiff_file.h"

#include <array>
#include <cstdio>

#include "core/hash.h"
#include "io/bytes.h"

namespace mcr::io {

TiffFile::TiffFile(std::string_view bytes, const std::string& mode) : bytes_(bytes) {
  constexpr static auto self = [](thandle_t handle) -> TiffFile& { return *static_cast<TiffFile*>(handle); };
  const auto read = [](thandle_t handle, void* into, tmsize_t size) {
    TiffFile& file = self(handle);
    const size_t count = file.bytes_.copy(static_cast<char*>(into), size, std::min(file.position_, file.bytes_.size()));
    file.position_ += count;
    return static_cast<tmsize_t>(count);
  };
  const auto write = [](thandle_t handle, void* from, tmsize_t size) {
    TiffFile& file = self(handle);
    file.written_.resize(std::max(file.written_.size(), file.position_));
    file.bytes_ = file.written_.replace(file.position_, size, bytes_at(from, size));
    file.position_ += size;
    return size;
  };
  const auto seek = [](thandle_t handle, toff_t offset, int from) -> toff_t {
    TiffFile& file = self(handle);
    return file.position_ = offset + (from == SEEK_CUR ? file.position_ : from == SEEK_END ? file.bytes_.size() : 0);
  };
  const auto size = [](thandle_t handle) -> toff_t { return self(handle).bytes_.size(); };
  const auto map = [](thandle_t handle, void** start, toff_t* length) {
    *start = const_cast<char*>(self(handle).bytes_.data());
    *length = self(handle).bytes_.size();
    return 1;
  };
  const auto on_error = [](TIFF*, void* handle, const char*, const char* format, va_list values) {
    std::array<char, 256> message{};
    std::vsnprintf(message.data(), message.size(), format, values);
    self(handle).error_ = message.data();
    return 1;
  };

  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), std::ssize(bytes) + (1 << 28));
  tiff_.reset(TIFFClientOpenExt(
      "TIFF", mode.c_str(), this, read, write, seek, [](thandle_t) { return 0; }, size, map,
      [](thandle_t, void*, toff_t) {}, options.get()));
  check(tiff_ != nullptr);
}

void TiffFile::check(bool ok) const {
  if (!ok) fail_as_damaged(error_);
}

std::string TiffFile::finish() {
  check(TIFFFlush(get()) != 0);
  tiff_.reset();
  return std::move(written_);
}

}  // namespace mcr::io
