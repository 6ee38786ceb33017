#pragma once

#include <map>
#include <set>

#include "io/files.h"
#include "mcr/remover.h"

namespace mcr::removal {

/// Which results in a folder are up to date. A hidden file there has a line for each: a hash of the settings and of the
/// bytes of the photo, the mask and the result. So it holds no names, and stays true when the files are moved.
class Ledger {
 public:
  /// Notes the state of the jobs' inputs, and clears away what a killed run left beside their results.
  Ledger(const io::fs::path& output, const std::string& model, const RemovalOptions& options,
         const std::vector<Job>& jobs);

  /// Safe to call from several threads.
  bool is_done(const Job& job) const;
  /// Records a result that has just been written, unless its inputs have changed meanwhile.
  void add(const Job& job);

 private:
  std::string line_for(const Job& job) const;

  io::fs::path file_;
  std::string settings_;
  std::set<std::string> lines_;
  std::map<std::string, uint64_t> stamps_;  // by result
};

}  // namespace mcr::removal
