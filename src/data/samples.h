#pragma once

#include <array>

#include "core/random.h"
#include "data/catalog.h"

namespace mcr::data {

struct Sample {
  cv::Mat image;                  ///< 8-bit RGB: what the model is shown outside the hole
  cv::Mat target;                 ///< what it should produce
  cv::Mat hole;                   ///< a mask
  std::array<float, 6> time_ids;  ///< original height and width, crop top and left, height and width
  Random random;                  ///< for whatever else this place in the batch needs
  std::string caption;            ///< empty unless `data.captions` is on
};

/// Makes samples from a catalog's records. A record that cannot be used is an Error that names it.
/// Safe to call from several threads.
class SampleReader {
 public:
  /// `multiple` is what the model needs each side to be a multiple of.
  SampleReader(std::shared_ptr<const Catalog> catalog, DataSettings settings, int64_t multiple)
      : catalog_(std::move(catalog)), settings_(std::move(settings)), multiple_(static_cast<int>(multiple)) {}

  const std::shared_ptr<const Catalog>& catalog() const { return catalog_; }
  const DataSettings& settings() const { return settings_; }

  /// Reads only the photo's header.
  cv::Size bucket_of(size_t index) const;
  Sample read(size_t index, cv::Size bucket, Random random) const;
  Sample read(size_t index, Random random) const { return read(index, bucket_of(index), random); }

 private:
  std::shared_ptr<const Catalog> catalog_;
  DataSettings settings_;
  int multiple_;
};

}  // namespace mcr::data
