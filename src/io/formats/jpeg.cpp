#include <array>
#include <bit>
#include <cstdio>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <opencv2/geometry/2d.hpp>

#include "io/formats/format.h"
#include "io/metadata/metadata.h"

namespace mcr::io {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr int kProfileMarker = JPEG_APP0 + 2;
constexpr int kResourcesMarker = JPEG_APP0 + 13;
constexpr size_t kMaxMarkerBytes = 65533;
constexpr std::string_view kXmpPrefix{"http://ns.adobe.com/xap/1.0/\0", 29};
constexpr std::string_view kResourcesPrefix{"Photoshop 3.0\0", 14};

[[noreturn]] void throw_message(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  fail_as_damaged(message.data());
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
    for (const int marker : {kExifMarker, kProfileMarker, kResourcesMarker, JPEG_COM})
      jpeg_save_markers(this, marker, 0xFFFF);
    jpeg_read_header(this, TRUE);
    if (data_precision != 8) fail("is a JPEG of {} bits, and only 8 are read; save it as a TIFF", data_precision);
  }

  J_COLOR_SPACE pixel_space() const {
    return num_components == 1 ? JCS_GRAYSCALE : num_components == 4 ? JCS_CMYK : JCS_EXT_BGR;
  }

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
    write_JFIF_header &= like.saw_JFIF_marker;
    write_Adobe_marker = like.saw_Adobe_marker;
  }

  boolean grow() {
    const size_t used = bytes.size();
    bytes.resize(2 * used + 65536);
    destination.next_output_byte = reinterpret_cast<JOCTET*>(bytes.data() + used);
    destination.free_in_buffer = bytes.size() - used;
    return TRUE;
  }

  /// Nothing if there is no data, and several markers if there is too much for one.
  void write_marker(int marker, std::string_view prefix, std::string_view data) {
    while (!data.empty()) {
      const std::string part = std::string(prefix) + std::string(take(data, kMaxMarkerBytes - prefix.size()));
      jpeg_write_marker(this, marker, reinterpret_cast<const JOCTET*>(part.data()), part.size());
    }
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

Format::Header header(std::string_view start) {
  const Reader reader(start);
  Format::Header header{reader.image_width, reader.image_height};
  for (auto* marker = reader.marker_list; marker != nullptr; marker = marker->next) {
    if (marker->marker != kExifMarker || !data_of(marker).starts_with(kExifPrefix)) continue;
    header.orientation = exif_orientation(data_of(marker));
    break;
  }
  return header;
}

Raster decode(std::string_view bytes, int shrink) {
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
  // As Photoshop writes CMYK, the largest value is no ink.
  return {pixels, pixels.channels() == 1 ? Colours::Gray : pixels.channels() == 4 ? Colours::Cmyk : Colours::Bgr};
}

/// Other markers, and whatever follows the picture, are where cameras keep previews, depth maps and videos.
void copy_metadata(const Reader& original, Writer& writer) {
  std::string resources;  // they may continue over several markers
  for (auto* marker = original.marker_list; marker != nullptr; marker = marker->next) {
    std::string_view data = data_of(marker);
    const auto is = [&](int kind, std::string_view prefix) {
      return marker->marker == kind && data.starts_with(prefix) && take(data, prefix.size()) == prefix;
    };
    if (is(kExifMarker, kExifPrefix)) {
      writer.write_marker(kExifMarker, kExifPrefix, exif_without_pictures(data));
    } else if (is(kExifMarker, kXmpPrefix)) {
      writer.write_marker(kExifMarker, kXmpPrefix, xmp_without_pictures(data));
    } else if (is(kResourcesMarker, kResourcesPrefix)) {
      resources += data;
    } else if (marker->marker == JPEG_COM ? !holds_picture(data) : data.starts_with("ICC_PROFILE")) {
      writer.write_marker(marker->marker, "", data);
    }
  }
  writer.write_marker(kResourcesMarker, kResourcesPrefix, resources_without_pictures(resources));
}

/// Blocks that are not touched keep their coefficients, and the others use the file's own tables.
std::string rewrite(std::string_view bytes, const Raster& raster, const cv::Mat& touched) {
  const cv::Mat& pixels = raster.samples;
  Reader original(bytes);
  jvirt_barray_ptr* coefficients = jpeg_read_coefficients(&original);
  // Only whole units of blocks around the change are compressed again.
  const cv::Size unit(DCTSIZE * original.max_h_samp_factor, DCTSIZE * original.max_v_samp_factor);
  const cv::Rect box = cv::boundingRect(touched);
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
      if (!cv::hasNonZero(touched(band))) continue;
      JBLOCKROW to = original.blocks(coefficients[index], part.y / block.height + y) + part.x / block.width;
      JBLOCKROW from = edited.blocks(replacements[index], y);
      for (int x = 0; x * block.width < part.width; ++x) {
        if (cv::hasNonZero(touched(cv::Rect({part.x + x * block.width, band.y}, block) & band)))
          std::ranges::copy(from[x], to[x]);
      }
    }
  }

  Writer writer(original);
  writer.optimize_coding = TRUE;
  if (original.progressive_mode != 0) jpeg_simple_progression(&writer);
  jpeg_write_coefficients(&writer, coefficients);
  copy_metadata(original, writer);
  return writer.finish();
}

}  // namespace

const Format kJpeg{[](std::string_view start) { return start.starts_with("\xFF\xD8"); }, header, decode, rewrite};

}  // namespace mcr::io
