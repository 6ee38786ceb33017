#include <array>
#include <opencv2/imgproc.hpp>
#include <ranges>

#include "io/formats/format.h"
#include "io/formats/tiff_file.h"
#include "io/metadata/metadata.h"

namespace mcr::io {
namespace {

constexpr int64_t kMaxTileOverhang = 4096;

bool recognises(std::string_view start) {
  using namespace std::literals;
  return std::ranges::contains(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}, start.substr(0, 4));
}

bool is_preview(const TiffFile& tiff) {
  return (tiff.field<uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
}

Format::Header header(std::string_view start) {
  const TiffFile tiff(start);
  return {tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH), tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH),
          tiff.field<uint16_t>(TIFFTAG_ORIENTATION)};
}

Colours colours_of(const TiffFile& tiff) {
  const auto photometric = tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE) return Colours::Gray;
  if (photometric == PHOTOMETRIC_RGB) return Colours::Bgr;
  if (photometric == PHOTOMETRIC_PALETTE) return Colours::Palette;
  if (photometric == PHOTOMETRIC_SEPARATED && tiff.field<uint16_t>(TIFFTAG_INKSET) == INKSET_CMYK) return Colours::Cmyk;
  if (photometric != PHOTOMETRIC_YCBCR || tiff.field<uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_JPEG ||
      tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) != PLANARCONFIG_CONTIG) {
    fail("its colours are not gray, RGB, CMYK or a palette; convert it to one of those");
  }
  tiff.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  return Colours::Bgr;
}

uint16_t kind_of_alpha(const TiffFile& tiff) {
  uint16_t count = 0;
  uint16_t* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return count > 0 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
}

/// With its samples still to be read.
Raster raster_for(const TiffFile& tiff) {
  Raster raster{.colours = colours_of(tiff), .bits = tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE)};
  const bool has_palette = raster.colours == Colours::Palette;
  if (tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT || raster.bits > (has_palette ? 8 : 16) ||
      !std::has_single_bit<unsigned>(raster.bits)) {
    fail("its samples are not unsigned whole numbers of 1, 2, 4, 8 or 16 bits; save it with 16 bits");
  }
  const int channels = tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  if (channels < raster.colour_channels() || channels > raster.colour_channels() + (has_palette ? 0 : 1))
    fail("has {} channels; save it with its colours and at most one alpha channel", channels);
  raster.zero_is_white =
      raster.colours == Colours::Cmyk || tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC, 1) == PHOTOMETRIC_MINISWHITE;
  raster.premultiplied = channels > raster.colour_channels() && kind_of_alpha(tiff) == EXTRASAMPLE_ASSOCALPHA;
  if (has_palette) {
    std::array<uint16_t*, 3> map{};
    tiff.check(TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, map.data(), &map[1], &map[2]) != 0);
    for (int i = 0; i < 1 << raster.bits; ++i) raster.palette.emplace_back(map[2][i], map[1][i], map[0][i], 65535);
  }
  raster.samples.create(static_cast<int>(tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH)),
                        static_cast<int>(tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH)),
                        CV_MAKETYPE(raster.bits == 16 ? CV_16U : CV_8U, channels));
  return raster;
}

/// TIFF has RGB where a raster has BGR.
int channel_for(const Raster& raster, int stored) {
  return raster.colours == Colours::Bgr && stored < 3 ? 2 - stored : stored;
}

/// How far the sample at this index of a row lies from the low end of its byte, for samples of under 8 bits.
int shift_of(int index, int bits) { return 8 - bits - index % (8 / bits) * bits; }

/// Reads the strips or tiles, of all channels together or of each in turn.
void read_samples(const TiffFile& tiff, Raster& raster) {
  const cv::Size size = raster.samples.size();
  const bool tiled = TIFFIsTiled(tiff.get()) != 0;
  const int64_t width = tiled ? tiff.field<uint32_t>(TIFFTAG_TILEWIDTH) : size.width;
  const int64_t height = tiled ? tiff.field<uint32_t>(TIFFTAG_TILELENGTH)
                               : std::min<int64_t>(tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), size.height);
  tiff.check(width > 0 && height > 0 && width <= size.width + kMaxTileOverhang &&
             height <= size.height + kMaxTileOverhang &&
             width * height <= std::max<int64_t>(4LL * size.area(), kMaxTileOverhang * kMaxTileOverhang));
  const int together =
      tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : raster.samples.channels();
  const int64_t row_bytes = (width * together * raster.bits + 7) / 8;
  const cv::Mat block(static_cast<int>(height), static_cast<int>(width), CV_MAKETYPE(raster.samples.depth(), together));
  std::vector<uchar> packed(raster.bits < 8 ? row_bytes * height : 0);

  for (int first = 0; first < raster.samples.channels(); first += together) {
    std::vector<int> routes;
    for (int i = 0; i < together; ++i) routes.append_range(std::array{i, channel_for(raster, first + i)});
    for (cv::Rect place({}, block.size()); place.y < size.height; place.y += place.height) {
      for (place.x = 0; place.x < size.width; place.x += place.width) {
        const cv::Rect inside = place & cv::Rect({}, size);
        const int64_t bytes = row_bytes * (tiled ? height : inside.height);
        const uint32_t index = tiled ? TIFFComputeTile(tiff.get(), place.x, place.y, 0, first)
                                     : TIFFComputeStrip(tiff.get(), place.y, first);
        tiff.check((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                       tiff.get(), index, packed.empty() ? block.data : packed.data(), bytes) == bytes);
        for (int y = 0; y < inside.height && !packed.empty(); ++y) {
          for (int i = 0; i < block.cols * together; ++i) {
            block.data[y * block.step + i] =
                (packed[y * row_bytes + i / (8 / raster.bits)] >> shift_of(i, raster.bits)) % (1 << raster.bits);
          }
        }
        cv::mixChannels(block(inside - inside.tl()), raster.samples(inside), routes);
      }
    }
  }
}

Raster decode(std::string_view file, int) {
  const TiffFile tiff(file);
  if (is_preview(tiff)) fail("begins with a preview, as a camera's raw file does; export it as a plain TIFF");
  Raster raster = raster_for(tiff);
  read_samples(tiff, raster);
  while (TIFFLastDirectory(tiff.get()) == 0) {
    tiff.check(TIFFReadDirectory(tiff.get()) != 0);
    if (!is_preview(tiff)) fail_as_several();
  }
  return raster;
}

/// As the original is compressed, unless that is lossy.
void describe(const TiffFile& tiff, const Raster& raster, const TiffFile& original) {
  constexpr auto kPredicted = std::to_array<uint16_t>(
      {COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_DEFLATE, COMPRESSION_ZSTD, COMPRESSION_LZMA});
  constexpr auto kPlain =
      std::to_array<uint16_t>({COMPRESSION_NONE, COMPRESSION_PACKBITS, COMPRESSION_CCITTFAX3, COMPRESSION_CCITTFAX4});
  tiff.set(TIFFTAG_IMAGEWIDTH, raster.samples.cols);
  tiff.set(TIFFTAG_IMAGELENGTH, raster.samples.rows);
  tiff.set(TIFFTAG_BITSPERSAMPLE, raster.bits);
  tiff.set(TIFFTAG_SAMPLESPERPIXEL, raster.samples.channels());
  tiff.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  tiff.set(TIFFTAG_PHOTOMETRIC,
           raster.colours == Colours::Bgr ? PHOTOMETRIC_RGB : original.field<uint16_t>(TIFFTAG_PHOTOMETRIC, 1));
  const auto compression = original.field<uint16_t>(TIFFTAG_COMPRESSION);
  const bool is_plain = std::ranges::contains(kPlain, compression);
  tiff.set(TIFFTAG_COMPRESSION,
           is_plain || std::ranges::contains(kPredicted, compression) ? compression : COMPRESSION_ADOBE_DEFLATE);
  if (!is_plain && raster.bits >= 8 && raster.colours != Colours::Palette)
    tiff.set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  tiff.set(TIFFTAG_ROWSPERSTRIP, std::max(1, (1 << 16) / raster.samples.cols));
  const uint16_t alpha = kind_of_alpha(original);
  if (raster.has_alpha_channel()) tiff.set(TIFFTAG_EXTRASAMPLES, 1, &alpha);
  std::array<std::vector<uint16_t>, 3> map;
  for (const cv::Vec4w& entry : raster.palette) {
    for (int i = 0; i < 3; ++i) map[i].push_back(entry[i]);
  }
  if (!raster.palette.empty()) tiff.set(TIFFTAG_COLORMAP, map[2].data(), map[1].data(), map[0].data());
}

void write_samples(const TiffFile& tiff, const Raster& raster) {
  const auto rows = static_cast<int>(tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP));
  const tmsize_t row_bytes = TIFFScanlineSize(tiff.get());
  for (int top = 0; top < raster.samples.rows; top += rows) {
    cv::Mat strip = raster.samples.rowRange(top, std::min(top + rows, raster.samples.rows)).clone();
    if (raster.colours == Colours::Bgr)
      cv::cvtColor(strip, strip, raster.has_alpha_channel() ? cv::COLOR_BGRA2RGBA : cv::COLOR_BGR2RGB);
    std::vector<uchar> packed(raster.bits < 8 ? row_bytes * strip.rows : 0);
    for (int y = 0; y < strip.rows && !packed.empty(); ++y) {
      for (int i = 0; i < strip.cols * strip.channels(); ++i)
        packed[y * row_bytes + i / (8 / raster.bits)] |= strip.ptr(y)[i] << shift_of(i, raster.bits);
    }
    tiff.check(TIFFWriteEncodedStrip(tiff.get(), top / rows, packed.empty() ? strip.data : packed.data(),
                                     row_bytes * strip.rows) >= 0);
  }
}

/// Whether the tag tells how the samples are packed.
bool is_about_packing(const Tag& tag) {
  constexpr auto kTags = std::to_array<uint16_t>(
      {TIFFTAG_FILLORDER, TIFFTAG_FREEOFFSETS, TIFFTAG_FREEBYTECOUNTS, TIFFTAG_GROUP3OPTIONS, TIFFTAG_GROUP4OPTIONS,
       TIFFTAG_PREDICTOR, TIFFTAG_TILEWIDTH, TIFFTAG_TILELENGTH, TIFFTAG_JPEGTABLES, TIFFTAG_LERC_PARAMETERS});
  return std::ranges::contains(kTags, tag.id) || (tag.id >= TIFFTAG_JPEGPROC && tag.id <= TIFFTAG_REFERENCEBLACKWHITE);
}

/// libtiff writes the samples. It would drop the tags that it does not know, so the original's are added afterwards.
std::string rewrite(std::string_view file, const Raster& raster, const cv::Mat&) {
  Tags old = Tags::read(file).value_or(Tags());
  TiffFile tiff = TiffFile::create(fmt::format("w{}{}", old.order == std::endian::big ? 'b' : 'l', old.offset_size));
  describe(tiff, raster, TiffFile(file));
  write_samples(tiff, raster);
  std::string result = tiff.finish();

  Tags tags = Tags::read(result).value();
  remove_pictures(old.directory);
  std::erase_if(old.directory, is_about_packing);
  tags.directory.append_range(old.directory | std::views::as_rvalue);
  std::ranges::stable_sort(tags.directory, {}, &Tag::id);
  tags.directory.erase(std::ranges::unique(tags.directory, {}, &Tag::id).begin(), tags.directory.end());
  tags.append_to(result);
  return result;
}

}  // namespace

const Format kTiff{recognises, header, decode, rewrite};

}  // namespace mcr::io
