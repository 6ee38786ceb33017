#include <png.h>
#include <zlib.h>

#include <array>
#include <ranges>

#include "core/hash.h"
#include "io/formats/format.h"
#include "io/metadata/metadata.h"
#include "io/metadata/png_text.h"

namespace mcr::io {
namespace {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1A\n";

/// The last one's data is short if the bytes end within it.
std::vector<PngChunk> chunks_of(std::string_view bytes) {
  std::vector<PngChunk> chunks;
  for (take(bytes, kSignature.size()); bytes.size() >= 8 && (chunks.empty() || chunks.back().type != "IEND");) {
    const uint64_t size = number_in(take(bytes, 4));
    chunks.push_back({take(bytes, 4), take(bytes, size), number_in(take(bytes, 4))});
  }
  return chunks;
}

Format::Header header(std::string_view start) {
  const std::vector<PngChunk> chunks = chunks_of(start);
  if (!std::ranges::contains(chunks, "IDAT", &PngChunk::type) || chunks[0].type != "IHDR") fail_as_damaged();
  std::string exif;
  for (const PngChunk& chunk : chunks) {
    if (chunk.type == "acTL" && number_in(chunk.data.substr(0, 4)) > 1) fail_as_several();
    if (chunk.type == "eXIf") exif = chunk.data;
    if (chunk.is_text() && exif.empty()) exif = exif_in_text(chunk);
  }
  std::string_view fields = chunks[0].data;
  const auto side = [&] { return static_cast<int64_t>(number_in(take(fields, 4))); };
  return {side(), side(), exif_orientation(exif)};
}

struct Codec {
  explicit Codec(bool writes) : writes(writes) {
    png = (writes ? png_create_write_struct : png_create_read_struct)(
        PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, const char* message) { fail_as_damaged(message); },
        [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { writes ? png_destroy_write_struct(&png, &info) : png_destroy_read_struct(&png, &info, nullptr); }

  void lay_out_as_raster() const {
    png_set_packing(png);
    png_set_swap(png);
    png_set_bgr(png);
  }

  bool writes;
  png_structp png;
  png_infop info;
};

void read_transparency_and_palette(const Codec& codec, Raster& raster) {
  png_bytep alphas = nullptr;
  int alpha_count = 0;
  png_color_16p key = nullptr;
  const bool has_key = png_get_tRNS(codec.png, codec.info, &alphas, &alpha_count, &key) != 0;
  if (has_key && raster.colours == Colours::Gray) raster.key = cv::Vec3w::all(key->gray);
  if (has_key && raster.colours == Colours::Bgr) raster.key = {key->blue, key->green, key->red};
  if (raster.key && cv::norm(*raster.key, cv::NORM_INF) >= 1 << raster.bits) raster.key.reset();
  png_colorp entries = nullptr;
  int count = 0;
  if (raster.colours == Colours::Palette) png_get_PLTE(codec.png, codec.info, &entries, &count);
  for (int i = 0; i < count; ++i) {
    const cv::Vec4w entry(entries[i].blue, entries[i].green, entries[i].red, i < alpha_count ? alphas[i] : 255);
    raster.palette.push_back(entry * 257);
  }
}

Raster decode(std::string_view file, int) {
  const Codec codec(false);
  png_set_read_fn(codec.png, &file, [](png_structp png, png_bytep into, size_t size) {
    const std::string_view bytes = take(*static_cast<std::string_view*>(png_get_io_ptr(png)), size);
    if (bytes.size() < size) fail_as_damaged();
    std::ranges::copy(bytes, into);
  });
  png_set_keep_unknown_chunks(codec.png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // all but those that make the pixels
  png_read_info(codec.png, codec.info);
  const int type = png_get_color_type(codec.png, codec.info);
  Raster raster{.colours = type == PNG_COLOR_TYPE_PALETTE       ? Colours::Palette
                           : (type & PNG_COLOR_MASK_COLOR) != 0 ? Colours::Bgr
                                                                : Colours::Gray,
                .bits = png_get_bit_depth(codec.png, codec.info)};
  read_transparency_and_palette(codec, raster);
  raster.samples.create(static_cast<int>(png_get_image_height(codec.png, codec.info)),
                        static_cast<int>(png_get_image_width(codec.png, codec.info)),
                        CV_MAKETYPE(raster.bits == 16 ? CV_16U : CV_8U, png_get_channels(codec.png, codec.info)));
  codec.lay_out_as_raster();
  for (int passes = png_set_interlace_handling(codec.png); passes > 0; --passes) {
    for (int y = 0; y < raster.samples.rows; ++y) png_read_row(codec.png, raster.samples.ptr(y), nullptr);
  }
  png_read_end(codec.png, nullptr);
  return raster;
}

void describe(const Codec& codec, const Raster& raster) {
  const int type = raster.colours == Colours::Palette ? PNG_COLOR_TYPE_PALETTE
                                                      : (raster.colours == Colours::Bgr ? PNG_COLOR_MASK_COLOR : 0) |
                                                            (raster.has_alpha_channel() ? PNG_COLOR_MASK_ALPHA : 0);
  png_set_IHDR(codec.png, codec.info, raster.samples.cols, raster.samples.rows, raster.bits, type, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (raster.key) {
    const png_color_16 key{0, (*raster.key)[2], (*raster.key)[1], (*raster.key)[0], (*raster.key)[0]};
    png_set_tRNS(codec.png, codec.info, nullptr, 0, &key);
  }
  std::vector<png_color> entries;
  std::vector<png_byte> alphas;
  for (const cv::Vec4b entry :
       raster.palette | std::views::transform([](const cv::Vec4w& wide) { return wide / 257; })) {
    entries.emplace_back(entry[2], entry[1], entry[0]);
    alphas.push_back(entry[3]);
  }
  while (!alphas.empty() && alphas.back() == 255) alphas.pop_back();
  if (!entries.empty()) png_set_PLTE(codec.png, codec.info, entries.data(), static_cast<int>(entries.size()));
  if (!alphas.empty()) png_set_tRNS(codec.png, codec.info, alphas.data(), static_cast<int>(alphas.size()), nullptr);
}

bool is_sound(const PngChunk& chunk) {
  return chunk.checksum ==
         crc32_z(0, reinterpret_cast<const Bytef*>(chunk.type.data()), chunk.type.size() + chunk.data.size());
}

/// None for a chunk that is not known to be free of pictures.
std::optional<std::string> without_pictures(const PngChunk& chunk) {
  constexpr auto kKept = std::to_array<std::string_view>(
      {"iCCP", "sRGB", "gAMA", "cHRM", "cICP", "mDCV", "cLLI", "sBIT", "bKGD", "pHYs", "oFFs", "sCAL", "pCAL", "tIME"});
  if (chunk.is_text()) return text_without_pictures(chunk);
  std::string data = chunk.type == "eXIf"                       ? exif_without_pictures(chunk.data)
                     : std::ranges::contains(kKept, chunk.type) ? std::string(chunk.data)
                                                                : "";
  return data.empty() ? std::nullopt : std::optional(std::move(data));
}

std::string rewrite(std::string_view file, const Raster& raster, const cv::Mat&) {
  std::string result;
  result.reserve(file.size());
  const Codec codec(true);
  const auto append = [](png_structp png, png_bytep data, size_t size) {
    *static_cast<std::string*>(png_get_io_ptr(png)) += bytes_at(data, size);
  };
  png_set_write_fn(codec.png, &result, append, [](png_structp) {});
  describe(codec, raster);
  if (raster.colours != Colours::Palette && raster.bits >= 8) {  // on photos, much faster and about as small
    png_set_filter(codec.png, PNG_FILTER_TYPE_BASE, PNG_FILTER_PAETH);
    png_set_compression_strategy(codec.png, Z_RLE);
  }
  for (const bool after_palette : {false, true}) {
    (after_palette ? png_write_info : png_write_info_before_PLTE)(codec.png, codec.info);
    for (const PngChunk& chunk : chunks_of(file)) {
      if ((chunk.type == "bKGD") != after_palette) continue;
      if (const auto data = without_pictures(chunk); data && is_sound(chunk)) {
        png_write_chunk(codec.png, reinterpret_cast<png_const_bytep>(chunk.type.data()),
                        reinterpret_cast<png_const_bytep>(data->data()), data->size());
      }
    }
  }
  codec.lay_out_as_raster();
  for (int y = 0; y < raster.samples.rows; ++y) png_write_row(codec.png, raster.samples.ptr(y));
  png_write_end(codec.png, nullptr);
  return result;
}

}  // namespace

const Format kPng{[](std::string_view start) { return start.starts_with(kSignature); }, header, decode, rewrite};

}  // namespace mcr::io
