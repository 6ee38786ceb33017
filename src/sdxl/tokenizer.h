#pragma once

#include <map>
#include <unordered_map>

#include "io/files.h"

namespace mcr::sdxl {

/// CLIP's byte-pair tokenizer, from a folder with vocab.json and merges.txt, or with tokenizer.json.
class Tokenizer {
 public:
  explicit Tokenizer(const io::fs::path& folder);

  struct Tokens {
    std::vector<int64_t> ids;  ///< with the start and end tokens, cut or padded to the model's length
    bool was_cut = false;
  };
  Tokens operator()(const std::string& text) const;

 private:
  void read_vocabulary(const io::fs::path& folder);
  void read_special_tokens(const io::fs::path& folder);
  void append_words(std::string_view text, std::vector<int64_t>& ids) const;
  void append_word(std::string_view word, std::vector<int64_t>& ids) const;

  std::unordered_map<std::string, int64_t> vocabulary_;
  std::unordered_map<std::string, size_t> merge_ranks_;  // by "left right"
  std::map<std::string, int64_t> added_;                 // tokens that are matched whole, wherever they stand
  int64_t start_ = 0, end_ = 0, pad_ = 0, unknown_ = 0;
  size_t length_ = 77;
};

}  // namespace mcr::sdxl
