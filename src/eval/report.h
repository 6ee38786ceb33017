#pragma once

#include "eval/evaluate.h"

namespace mcr::eval {

/// Writes one page that needs no other file: the table, the problems, and the pictures of the `shown` cases on which
/// the first method scores worst. They are read again, one case at a time.
void write_report(const io::fs::path& file, const TestSet& set, const Methods& methods, const Summary& summary,
                  size_t shown);

}  // namespace mcr::eval
