#pragma once

#include <future>

#include "core/config.h"
#include "sdxl/vae.h"

namespace mcr::train {

/// Pictures' latents, through a cache on disk that fills as training goes. An entry is named by the picture's pixels,
/// the VAE's weights and the precision, so it cannot be stale, and it is checked on reading. Entries
/// appear whole, so several ranks can fill one cache.
class Latents {
 public:
  struct Cache {
    io::fs::path folder;
    double limit_gb = 0;  ///< it also takes no more than a quarter of the disk's free space; 0 turns it off
    int ranks = 1;        ///< which share the limit
  };
  Latents(const nn::Component& vae, const Compute& compute, const Cache& cache);

  /// Reads `train.latent_cache_gb`.
  static double read_limit(Config& config) { return config.number("train.latent_cache_gb", 50, {0, 1e6}); }

  const sdxl::VaeConfig& config() const { return config_; }

  /// A picture's latent if the cache has it, and otherwise its pixels.
  struct Request {
    io::fs::path entry;
    Tensor latent;
    Tensor pixels;
  };
  /// picture: 8-bit RGB. Safe to call from several threads.
  Request request(const cv::Mat& picture) const;

  /// [B, h, w, 4] in float32, on the device. Each picture is encoded alone, so that its latent does not depend on its
  /// batch.
  Tensor operator()(const std::vector<Request>& requests);

 private:
  void store(const std::map<io::fs::path, Tensor>& entries);

  Compute compute_;
  sdxl::VaeConfig config_;
  sdxl::VaeEncoder encoder_;
  io::fs::path folder_;
  int64_t room_ = 0;
  std::future<void> storing_;
};

}  // namespace mcr::train
