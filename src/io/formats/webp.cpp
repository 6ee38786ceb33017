#include <c10/util/ScopeExit.h>
#include <webp/decode.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "core/hash.h"
#include "io/formats/format.h"
#include "io/metadata/metadata.h"

namespace mcr::io {
namespace {

using Mux = std::unique_ptr<WebPMux, void (*)(WebPMux*)>;

WebPData data_of(std::string_view bytes) { return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}; }

Mux open(std::string_view file) {
  const WebPData data = data_of(file);
  Mux mux(WebPMuxCreate(&data, 0), WebPMuxDelete);
  if (!mux) fail_as_damaged();
  return mux;
}

std::string_view chunk_of(const Mux& mux, const char* name) {
  WebPData data{};
  return WebPMuxGetChunk(mux.get(), name, &data) == WEBP_MUX_OK ? bytes_at(data.bytes, data.size) : "";
}

WebPBitstreamFeatures features_of(std::string_view start) {
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(data_of(start).bytes, start.size(), &features) != VP8_STATUS_OK) fail_as_damaged();
  if (features.has_animation != 0) fail_as_several();
  return features;
}

Format::Header header(std::string_view start) {
  const WebPBitstreamFeatures features = features_of(start);
  const bool has_exif = start.substr(12).starts_with("VP8X") && (start[20] & EXIF_FLAG) != 0;  // it comes last
  return {features.width, features.height, has_exif ? exif_orientation(chunk_of(open(start), "EXIF")) : 1};
}

Raster decode(std::string_view file, int) {
  const WebPBitstreamFeatures features = features_of(file);
  const cv::Mat pixels(features.height, features.width, features.has_alpha != 0 ? CV_8UC4 : CV_8UC3);
  const auto into = features.has_alpha != 0 ? WebPDecodeBGRAInto : WebPDecodeBGRInto;
  if (into(data_of(file).bytes, file.size(), pixels.data, pixels.total() * pixels.elemSize(),
           static_cast<int>(pixels.step)) == nullptr) {
    fail_as_damaged();
  }
  return {pixels};
}

/// Always lossless, since a lossy file cannot be patched.
std::string rewrite(std::string_view file, const Raster& raster, const cv::Mat&) {
  WebPConfig config{};
  WebPPicture picture{};
  if (!WebPConfigInit(&config) || !WebPConfigLosslessPreset(&config, 1) || !WebPPictureInit(&picture))
    fail("libwebp has another version than its headers");
  WebPMemoryWriter writer{};
  WebPMemoryWriterInit(&writer);
  WebPData result{};
  const auto release = c10::make_scope_exit([&] {
    WebPDataClear(&result);
    WebPMemoryWriterClear(&writer);
    WebPPictureFree(&picture);
  });

  const cv::Mat& pixels = raster.samples;
  config.exact = 1;  // transparent pixels keep their colours
  picture.use_argb = 1;
  picture.width = pixels.cols;
  picture.height = pixels.rows;
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &writer;
  const auto import = pixels.channels() == 4 ? WebPPictureImportBGRA : WebPPictureImportBGR;
  if (!import(&picture, pixels.data, static_cast<int>(pixels.step)) || !WebPEncode(&config, &picture))
    fail("cannot be encoded as WebP: libwebp's error {}", static_cast<int>(picture.error_code));

  const Mux mux = open(bytes_at(writer.mem, writer.size));
  const auto attach = [&](const char* name, std::string_view bytes) {
    const WebPData chunk = data_of(bytes);
    if (!bytes.empty() && WebPMuxSetChunk(mux.get(), name, &chunk, 1) != WEBP_MUX_OK) throw std::bad_alloc();
  };
  if (file.substr(12).starts_with("VP8X")) {
    const Mux original = open(file);
    attach("ICCP", chunk_of(original, "ICCP"));
    attach("EXIF", exif_without_pictures(chunk_of(original, "EXIF")));
    attach("XMP ", xmp_without_pictures(chunk_of(original, "XMP ")));
  }
  if (WebPMuxAssemble(mux.get(), &result) != WEBP_MUX_OK) fail("its metadata cannot be stored in WebP");
  return std::string(bytes_at(result.bytes, result.size));
}

bool recognises(std::string_view start) {
  return start.starts_with("RIFF") && start.size() > 20 && start.substr(8).starts_with("WEBP");
}

}  // namespace

const Format kWebp{recognises, header, decode, rewrite};

}  // namespace mcr::io
