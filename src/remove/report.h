#pragma once

#include <map>

#include "remove/jobs.h"

namespace mcr::removal {

enum class Status : uint8_t { Done, Skipped, Failed, Pending };

/// What has become of each photo of a batch.
class Report {
 public:
  /// `file` may be empty. Refuses one that holds anything but an earlier report.
  Report(const Plan& plan, io::fs::path file);

  void set(const Job& job, Status status, const std::string& error = "");
  size_t size() const { return entries_.size(); }
  size_t count(Status status) const;
  /// As JSON, if there is a file.
  void write() const;

 private:
  struct Entry {
    std::string photo, mask;
    Status status = Status::Pending;
    std::string error;
  };

  io::fs::path file_;
  std::map<std::string, Entry> entries_;  // by result
};

}  // namespace mcr::removal
