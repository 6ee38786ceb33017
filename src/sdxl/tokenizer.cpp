#include "sdxl/tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <utf8proc.h>

#include <array>
#include <sstream>

#include "core/error.h"

namespace mcr::sdxl {
namespace {

constexpr size_t kMaxPromptBytes = 1 << 16;

std::string utf8(int32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data())};
}

/// NFC, then lower case.
std::string normalize(const std::string& text) {
  utf8proc_uint8_t* composed = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &composed,
                                 static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, decltype(&std::free)> owner(composed, std::free);
  if (size < 0) refuse("the prompt is not valid UTF-8");
  std::string lower;
  for (utf8proc_ssize_t at = 0; at < size;) {
    int32_t code = 0;
    at += utf8proc_iterate(composed + at, size - at, &code);
    lower += code == U'\u0130' ? "i\u0307" : utf8(utf8proc_tolower(code));  // the one letter that lowers to two
  }
  return lower;
}

/// The printable character that stands for each byte in the vocabulary.
const std::array<std::string, 256>& byte_symbols() {
  static const auto symbols = [] {
    std::array<std::string, 256> table;
    int spare = 256;
    for (int byte = 0; byte < 256; ++byte) {
      const bool printable = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
      table[byte] = utf8(printable ? byte : spare++);
    }
    return table;
  }();
  return symbols;
}

const pcre2_code* word_pattern() {
  static const pcre2_code* const pattern = [] {
    const auto* source = reinterpret_cast<PCRE2_SPTR>(R"('s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+)");
    int error = 0;
    PCRE2_SIZE offset = 0;
    return pcre2_compile(source, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_UCP, &error, &offset, nullptr);
  }();
  return pattern;
}

nlohmann::json json_if_present(const io::fs::path& file) {
  return io::fs::exists(file) ? io::read_json(file) : nlohmann::json::object();
}

}  // namespace

Tokenizer::Tokenizer(const io::fs::path& folder) {
  try {
    read_vocabulary(folder);
    read_special_tokens(folder);
  } catch (const nlohmann::json::exception& error) {
    fail("{}: not a CLIP tokenizer: {}", folder.string(), error.what());
  }
}

void Tokenizer::read_vocabulary(const io::fs::path& folder) {
  if (io::fs::exists(folder / "tokenizer.json")) {
    const nlohmann::json whole = io::read_json(folder / "tokenizer.json");
    whole.at("model").at("vocab").get_to(vocabulary_);
    for (const auto& merge : whole.at("model").at("merges")) {
      const auto pair = merge.is_string() ? merge.get<std::string>()
                                          : fmt::to_string(fmt::join(merge.get<std::vector<std::string>>(), " "));
      merge_ranks_.emplace(pair, merge_ranks_.size());
    }
    for (const auto& token : whole.at("added_tokens")) added_[normalize(token.at("content"))] = token.at("id");
    return;
  }
  io::read_json(folder / "vocab.json").get_to(vocabulary_);
  std::istringstream lines(io::read_file(folder / "merges.txt"));
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.starts_with("#version")) merge_ranks_.emplace(line, merge_ranks_.size());
  }
  const nlohmann::json added = json_if_present(folder / "added_tokens.json");
  for (const auto& [token, id] : added.items()) added_[normalize(token)] = id;
}

void Tokenizer::read_special_tokens(const io::fs::path& folder) {
  nlohmann::json config = json_if_present(folder / "special_tokens_map.json");
  config.update(io::read_json(folder / "tokenizer_config.json"));
  const auto special = [&](const char* key, const char* fallback) {
    const nlohmann::json value = config.value(key, nlohmann::json(fallback));
    const std::string token = value.is_object() ? value.at("content") : value;
    if (!vocabulary_.contains(token)) fail("{}: {} '{}' is not in the vocabulary", folder.string(), key, token);
    return added_[token] = vocabulary_[token];
  };
  start_ = special("bos_token", "<|startoftext|>");
  end_ = special("eos_token", "<|endoftext|>");
  unknown_ = special("unk_token", "<|endoftext|>");
  pad_ = special("pad_token", "<|endoftext|>");  // so where "!" pads, a "!" in the text gets that id too
  added_.erase("");
  const double length = config.value("model_max_length", 77.0);
  if (length < 3 || length > 4096)
    refuse("{}: model_max_length = {} is not usable", (folder / "tokenizer_config.json").string(), length);
  length_ = static_cast<size_t>(length);
}

void Tokenizer::append_word(std::string_view word, std::vector<int64_t>& ids) const {
  std::vector<std::string> parts;
  for (const char byte : word) parts.push_back(byte_symbols()[static_cast<uint8_t>(byte)]);
  parts.back() += "</w>";
  while (true) {
    auto best = merge_ranks_.end();
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const auto merge = merge_ranks_.find(parts[i] + " " + parts[i + 1]);
      if (merge != merge_ranks_.end() && (best == merge_ranks_.end() || merge->second < best->second)) best = merge;
    }
    if (best == merge_ranks_.end()) break;
    std::vector<std::string> merged;
    for (size_t i = 0; i < parts.size(); ++i) {
      merged.push_back(parts[i]);
      if (i + 1 < parts.size() && parts[i] + " " + parts[i + 1] == best->first) merged.back() += parts[++i];
    }
    parts = std::move(merged);
  }
  for (const std::string& part : parts) ids.push_back(vocabulary_.contains(part) ? vocabulary_.at(part) : unknown_);
}

void Tokenizer::append_words(std::string_view text, std::vector<int64_t>& ids) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(pcre2_match_data_create(1, nullptr),
                                                                                  pcre2_match_data_free);
  const PCRE2_SIZE* span = pcre2_get_ovector_pointer(match.get());
  const auto* subject = reinterpret_cast<PCRE2_SPTR>(text.data());
  for (size_t at = 0;
       ids.size() < length_ && pcre2_match(word_pattern(), subject, text.size(), at, 0, match.get(), nullptr) > 0;
       at = span[1]) {
    append_word(text.substr(span[0], span[1] - span[0]), ids);
  }
}

Tokenizer::Tokens Tokenizer::operator()(const std::string& text) const {
  if (text.size() > kMaxPromptBytes) refuse("the prompt has {} bytes; the limit is {}", text.size(), kMaxPromptBytes);
  const std::string normal = normalize(text);
  std::vector<int64_t> ids{start_};
  for (std::string_view rest = normal; !rest.empty() && ids.size() < length_;) {
    // The earliest added token; of two that start together, the longer, which sorts later.
    size_t first = rest.size();
    auto found = added_.end();
    for (auto token = added_.begin(); token != added_.end(); ++token) {
      if (const size_t at = rest.find(token->first); at <= first) std::tie(first, found) = std::pair(at, token);
    }
    append_words(rest.substr(0, first), ids);
    if (found == added_.end()) break;
    ids.push_back(found->second);
    rest.remove_prefix(first + found->first.size());
  }
  const bool was_cut = ids.size() >= length_;
  ids.resize(std::min(ids.size(), length_ - 1));
  ids.push_back(end_);
  ids.resize(length_, pad_);
  return {ids, was_cut};
}

}  // namespace mcr::sdxl
