#include "io/webp.h"

#include <c10/util/ScopeExit.h>
#include <webp/decode.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "core/error.h"
#include "core/hash.h"

namespace mcr::io {

std::optional<cv::Size> webp_size(std::string_view start) {
  cv::Size size;
  if (!WebPGetInfo(reinterpret_cast<const uint8_t*>(start.data()), start.size(), &size.width, &size.height))
    return std::nullopt;
  const bool has_exif = start.substr(12).starts_with("VP8X") && (start[20] & EXIF_FLAG) != 0;
  return has_exif ? std::nullopt : std::optional(size);
}

std::string encode_webp(const cv::Mat& pixels, std::string_view exif, std::string_view profile) {
  WebPConfig config{};
  WebPPicture picture{};
  if (!WebPConfigInit(&config) || !WebPPictureInit(&picture)) fail("libwebp has another version than its headers");
  WebPMemoryWriter writer{};
  WebPMemoryWriterInit(&writer);
  WebPMux* mux = WebPMuxNew();
  WebPData file{};
  const auto release = c10::make_scope_exit([&] {
    WebPDataClear(&file);
    WebPMuxDelete(mux);
    WebPMemoryWriterClear(&writer);
    WebPPictureFree(&picture);
  });

  config.lossless = 1;
  config.exact = 1;
  picture.use_argb = 1;
  picture.width = pixels.cols;
  picture.height = pixels.rows;
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &writer;
  const auto import = pixels.channels() == 4 ? WebPPictureImportBGRA : WebPPictureImportBGR;
  if (!import(&picture, pixels.data, static_cast<int>(pixels.step)) || !WebPEncode(&config, &picture))
    fail("cannot be encoded as WebP: libwebp's error {}", static_cast<int>(picture.error_code));

  const auto attach = [&](const char* name, std::string_view bytes) {
    const WebPData chunk{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
    return bytes.empty() || WebPMuxSetChunk(mux, name, &chunk, 1) == WEBP_MUX_OK;
  };
  const WebPData image{writer.mem, writer.size};
  if (WebPMuxSetImage(mux, &image, 0) != WEBP_MUX_OK || !attach("EXIF", exif) || !attach("ICCP", profile) ||
      WebPMuxAssemble(mux, &file) != WEBP_MUX_OK) {
    fail("its metadata cannot be stored in WebP");
  }
  return std::string(bytes_at(file.bytes, file.size));
}

}  // namespace mcr::io
