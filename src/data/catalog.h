#pragma once

#include <opencv2/core.hpp>
#include <optional>

#include "data/settings.h"

namespace mcr::data {

/// The objects that are marked in a photo.
struct Objects {
  size_t count = 0;
  /// The mask of objects first..last-1 together, for a photo of this upright size.
  std::function<cv::Mat(size_t first, size_t last, cv::Size photo)> draw;
};

/// One photo and what comes with it. Nothing is read until it is asked for, and each reader may throw an Error.
struct Record {
  io::Blob image;
  std::optional<io::Blob> target;
  std::function<Objects()> objects = [] { return Objects(); };
  std::function<std::string()> caption = [] { return ""; };
};

/// A data set's records, in an order that is the same on every machine.
class Catalog {
 public:
  Catalog() = default;
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  virtual ~Catalog() = default;

  virtual size_t size() const = 0;
  /// An incomplete record is an Error that names it. Safe to call from several threads.
  virtual Record record(size_t index) const = 0;

  /// A hash that stays the same when the set moves, or gains other records.
  virtual uint64_t key(size_t index) const = 0;

  /// Such as "1000 photos (0123abcd)". It changes with the list of records.
  std::string identity() const;

  std::string layout;
  std::vector<std::string> damage;  ///< faults that belong to no one record
};

/// Lists a data set. With the layout "auto", what is there decides.
std::shared_ptr<const Catalog> open_catalog(const DataSettings& settings);

}  // namespace mcr::data
