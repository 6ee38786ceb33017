#pragma once

#include <tiffio.h>

#include <memory>
#include <string>
#include <string_view>

namespace mcr::io {

/// libtiff on a file in memory, with its errors as exceptions and without its warnings.
class TiffFile {
 public:
  /// Reads these bytes.
  explicit TiffFile(std::string_view bytes) : TiffFile(bytes, "r") {}
  /// Writes a new file, in one of TIFFOpen's modes.
  static TiffFile create(const std::string& mode) { return {"", mode}; }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  TIFF* get() const { return tiff_.get(); }
  /// Throws libtiff's message unless `ok`.
  void check(bool ok) const;

  /// The tag's value, or its default, or `fallback`.
  template <class T>
  T field(ttag_t tag, T fallback = 0) const {
    TIFFGetFieldDefaulted(get(), tag, &fallback);
    return fallback;
  }
  void set(ttag_t tag, auto... values) const { check(TIFFSetField(get(), tag, values...) != 0); }

  /// What has been written.
  std::string finish();

 private:
  TiffFile(std::string_view bytes, const std::string& mode);

  std::string written_, error_;
  std::string_view bytes_;
  size_t position_ = 0;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace mcr::io
