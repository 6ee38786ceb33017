#include "io/jpeg.h"

#include <array>
#include <bit>
#include <cstdio>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <opencv2/geometry/2d.hpp>

#include "core/error.h"

namespace mcr::io {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr int kProfileMarker = JPEG_APP0 + 2;
constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

[[noreturn]] void throw_message(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw Error(message.data());
}

/// libjpeg only warns when pixels are missing, and fills them with gray.
void throw_if_damaged(j_common_ptr codec, int level) {
  const int code = codec->err->msg_code;
  if (level < 0 &&
      (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC)) {
    throw_message(codec);
  }
}

template <class Struct>
struct Codec : Struct {
  Codec() : Struct() {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = throw_message;
    errors.emit_message = throw_if_damaged;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(common()); }

  j_common_ptr common() { return reinterpret_cast<j_common_ptr>(static_cast<Struct*>(this)); }

  jpeg_error_mgr errors{};
};

struct Reader : Codec<jpeg_decompress_struct> {
  explicit Reader(std::string_view bytes) {
    jpeg_create_decompress(this);
    jpeg_mem_src(this, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    for (const int marker : {kExifMarker, kProfileMarker, JPEG_COM}) jpeg_save_markers(this, marker, 0xFFFF);
    jpeg_read_header(this, TRUE);
    if (num_components != 1 && num_components != 3) fail("CMYK is not supported; convert it to RGB");
  }

  J_COLOR_SPACE pixel_space() const { return num_components == 1 ? JCS_GRAYSCALE : JCS_EXT_BGR; }

  JBLOCKROW blocks(jvirt_barray_ptr component, JDIMENSION row) {
    return mem->access_virt_barray(common(), component, row, 1, TRUE)[0];
  }
};

/// Appends to a string of its own.
struct Writer : Codec<jpeg_compress_struct> {
  explicit Writer(Reader& like) {
    jpeg_create_compress(this);
    destination.init_destination = [](j_compress_ptr self) { static_cast<Writer*>(self)->grow(); };
    destination.empty_output_buffer = [](j_compress_ptr self) { return static_cast<Writer*>(self)->grow(); };
    destination.term_destination = [](j_compress_ptr) {};
    dest = &destination;
    jpeg_copy_critical_parameters(&like, this);
  }

  boolean grow() {
    const size_t used = bytes.size();
    bytes.resize(2 * used + 65536);
    destination.next_output_byte = reinterpret_cast<JOCTET*>(bytes.data() + used);
    destination.free_in_buffer = bytes.size() - used;
    return TRUE;
  }

  void write_marker(int marker, std::string_view data) {
    jpeg_write_marker(this, marker, reinterpret_cast<const JOCTET*>(data.data()), data.size());
  }

  std::string finish() {
    jpeg_finish_compress(this);
    bytes.resize(bytes.size() - destination.free_in_buffer);
    return std::move(bytes);
  }

  jpeg_destination_mgr destination{};
  std::string bytes;
};

std::string_view data_of(jpeg_saved_marker_ptr marker) {
  return {reinterpret_cast<const char*>(marker->data), marker->data_length};
}

std::string encode_like(Reader& original, cv::Mat pixels) {
  Writer writer(original);
  writer.in_color_space = original.pixel_space();
  writer.image_width = pixels.cols;
  writer.image_height = pixels.rows;
  jpeg_start_compress(&writer, TRUE);
  for (int y = 0; y < pixels.rows; ++y) {
    JSAMPROW row = pixels.ptr(y);
    jpeg_write_scanlines(&writer, &row, 1);
  }
  return writer.finish();
}

}  // namespace

JpegHeader read_jpeg_header(std::string_view bytes) {
  const Reader reader(bytes);
  JpegHeader header{{static_cast<int>(reader.image_width), static_cast<int>(reader.image_height)}};
  for (auto* marker = reader.marker_list; marker != nullptr && header.exif.empty(); marker = marker->next) {
    if (marker->marker == kExifMarker && data_of(marker).starts_with(kExifPrefix)) header.exif = data_of(marker);
  }
  return header;
}

cv::Mat decode_jpeg(std::string_view bytes, int shrink) {
  Reader reader(bytes);
  reader.scale_num = 1;
  reader.scale_denom = std::bit_floor<unsigned>(std::clamp(shrink, 1, 8));
  reader.out_color_space = reader.pixel_space();
  jpeg_start_decompress(&reader);
  cv::Mat pixels(static_cast<int>(reader.output_height), static_cast<int>(reader.output_width),
                 CV_8UC(reader.num_components));
  for (int y = 0; y < pixels.rows; ++y) {
    JSAMPROW row = pixels.ptr(y);
    jpeg_read_scanlines(&reader, &row, 1);
  }
  return pixels;
}

std::string patch_jpeg(std::string_view bytes, const cv::Mat& pixels, const cv::Mat& changed, const std::string& exif) {
  Reader original(bytes);
  jvirt_barray_ptr* coefficients = jpeg_read_coefficients(&original);
  // Only whole units of blocks around the change are compressed again.
  const cv::Size unit(DCTSIZE * original.max_h_samp_factor, DCTSIZE * original.max_v_samp_factor);
  const cv::Rect box = cv::boundingRect(changed);
  const auto unit_at = [&](cv::Point point) {
    return cv::Rect({point.x - point.x % unit.width, point.y - point.y % unit.height}, unit);
  };
  const cv::Rect part = (unit_at(box.tl()) | unit_at(box.br())) & cv::Rect({}, pixels.size());
  const std::string encoded = encode_like(original, pixels(part));
  Reader edited(encoded);
  jvirt_barray_ptr* replacements = jpeg_read_coefficients(&edited);

  for (int index = 0; index < original.num_components; ++index) {
    const jpeg_component_info& component = original.comp_info[index];
    const cv::Size block(unit.width / component.h_samp_factor, unit.height / component.v_samp_factor);
    for (int y = 0; y * block.height < part.height; ++y) {
      const cv::Rect band = cv::Rect(part.x, part.y + y * block.height, part.width, block.height) & part;
      if (!cv::hasNonZero(changed(band))) continue;
      JBLOCKROW to = original.blocks(coefficients[index], part.y / block.height + y) + part.x / block.width;
      JBLOCKROW from = edited.blocks(replacements[index], y);
      for (int x = 0; x * block.width < part.width; ++x) {
        if (cv::hasNonZero(changed(cv::Rect({part.x + x * block.width, band.y}, block) & band)))
          std::ranges::copy(from[x], to[x]);
      }
    }
  }

  Writer writer(original);
  writer.optimize_coding = TRUE;
  if (original.progressive_mode != 0) jpeg_simple_progression(&writer);
  jpeg_write_coefficients(&writer, coefficients);
  if (!exif.empty()) writer.write_marker(kExifMarker, std::string(kExifPrefix) + exif);
  for (auto* marker = original.marker_list; marker != nullptr; marker = marker->next) {
    if (marker->marker == JPEG_COM || data_of(marker).starts_with("ICC_PROFILE"))
      writer.write_marker(marker->marker, data_of(marker));
  }
  return writer.finish();
}

}  // namespace mcr::io
