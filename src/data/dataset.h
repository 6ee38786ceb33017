#pragma once

#include <array>
#include <optional>
#include <set>

#include "core/config.h"
#include "data/buckets.h"
#include "io/files.h"

namespace mcr::data {

/// The `data` section.
struct DataSettings {
  explicit DataSettings(Config& config);
  /// Refuses settings that do not go together. `multiple` is what the model needs each side to be a multiple of.
  void check(const Config& config, int64_t multiple) const;

  io::fs::path images;
  io::fs::path masks;
  io::fs::path targets;
  int width;
  std::string mask_preset;
  bool own_masks;  ///< without targets, put the holes on the objects all the same
};

/// Some of the places in one step's batch.
struct Slice {
  int64_t step = 0;
  int64_t first = 0;
  int64_t count = 0;
};

struct Sample {
  cv::Mat image;                  ///< 8-bit RGB: what the model is shown outside the hole
  cv::Mat target;                 ///< what it should produce
  cv::Mat hole;                   ///< a mask
  std::array<float, 6> time_ids;  ///< original height and width, crop top and left, height and width
  Random random;                  ///< for whatever else this place in the batch needs
};

/// A folder of photos, with or without masks and targets. A sample that cannot be used is named once, and another takes
/// its place.
class Dataset {
 public:
  Dataset(const DataSettings& settings, int64_t multiple, int64_t batch_size, Random random);

  /// Samples of one size. Safe to call from several threads.
  std::vector<Sample> load(const Slice& slice) const;

 private:
  struct Files {
    io::fs::path image, mask, target;
  };

  void find_files(int multiple);
  Sample read(const Files& files, cv::Size bucket, Random random) const;
  void skip(const io::fs::path& image, const std::string& reason) const;

  DataSettings settings_;
  Random random_;
  size_t listed_ = 0;
  std::vector<Files> files_;
  std::vector<cv::Size> buckets_;
  std::optional<BatchOrder> order_;
  mutable std::mutex mutex_;
  mutable std::set<io::fs::path> skipped_;
};

}  // namespace mcr::data
