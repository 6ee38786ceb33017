#include "train/latents.h"

#include "core/log.h"
#include "io/safetensors.h"

namespace mcr::train {
namespace {

std::string digest_of(const Tensor& tensor) { return digest(bytes_of(tensor.cpu().contiguous())); }

/// Everything but the pixels that a latent depends on.
std::string fingerprint(const nn::Component& vae, const Compute& compute) {
  std::string parts =
      fmt::format("1 {} {} {}", vae.config.json().dump(), compute.device.is_cuda(), c10::toString(compute.dtype));
  const nn::Source recording{[&](const std::string& name, const nn::Shape& shape, nn::Init init) {
    Tensor tensor = vae.source.get(name, shape, init);
    parts += digest_of(tensor);
    return tensor;
  }};
  const sdxl::VaeEncoder unloaded({recording, compute, nn::Role::Idle}, sdxl::VaeConfig(vae.config));
  return digest(parts);
}

}  // namespace

Latents::Latents(const nn::Component& vae, const Compute& compute, const Cache& cache)
    : compute_(compute), config_(vae.config), encoder_({vae.source, compute}, config_) {
  if (cache.limit_gb == 0) return;
  folder_ = cache.folder / fingerprint(vae, compute);
  std::error_code error;  // training goes on without a cache
  io::fs::create_directories(folder_, error);
  int64_t used = 0;
  for (const auto& entry : io::fs::directory_iterator(folder_, error))
    used += std::max<int64_t>(0, entry.file_size(error));  // -1 for one that another rank has just renamed
  // Checkpoints need the disk more.
  const auto share = (static_cast<int64_t>(io::fs::space(folder_, error).available) + used) / 4;
  room_ = (std::min(static_cast<int64_t>(cache.limit_gb * 1e9), share) - used) / cache.ranks;
}

Latents::Request Latents::request(const cv::Mat& picture) const {
  CV_Assert(picture.isContinuous());
  Request request;
  if (!folder_.empty()) {
    const std::string content = digest(bytes_at(picture.data, picture.total() * picture.elemSize()));
    request.entry = folder_ / fmt::format("{}-{}x{}.safetensors", content, picture.cols, picture.rows);
  }
  if (std::error_code unreadable; io::fs::exists(request.entry, unreadable)) {
    try {
      const io::SafetensorsFile file(request.entry);
      const Tensor latent = file.get("latent");
      if (file.metadata().at("digest") != digest_of(latent)) fail("its checksum is wrong");
      request.latent = compute_.stage(latent);
      return request;
    } catch (const std::exception& error) {
      logger().warn("making {} again: {}", request.entry.string(), error.what());
    }
  }
  request.pixels = compute_.stage(to_tensor(std::vector{picture}));
  return request;
}

Tensor Latents::operator()(const std::vector<Request>& requests) {
  const at::NoGradGuard no_gradients;
  std::vector<Tensor> latents;
  std::map<io::fs::path, Tensor> fresh;
  for (const Request& request : requests) {
    if (request.latent.defined()) {
      latents.push_back(compute_.upload(request.latent));
      continue;
    }
    latents.push_back(encoder_(compute_.cast(compute_.upload(request.pixels) / 127.5 - 1)));
    if (!request.entry.empty()) fresh[request.entry] = latents.back();
  }
  if (!fresh.empty()) {
    if (storing_.valid()) storing_.get();
    storing_ = std::async(std::launch::async, [this, fresh] { store(fresh); });
  }
  return at::cat(latents);
}

void Latents::store(const std::map<io::fs::path, Tensor>& entries) {
  for (const auto& [entry, on_device] : entries) {
    room_ -= static_cast<int64_t>(on_device.nbytes());
    if (room_ < 0) return;
    const Tensor latent = on_device.cpu();
    try {
      io::write_safetensors(entry, {{"latent", latent}}, {{"digest", digest_of(latent)}}, io::Durability::Cache);
    } catch (const Error& error) {
      logger().warn("no more latents are cached: {}", error.what());
      room_ = 0;
    }
  }
}

}  // namespace mcr::train
