#pragma once

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace mcr {

/// Many short strings in one block of memory, for lists of millions of names.
class StringTable {
 public:
  void push_back(std::string_view text) {
    letters_ += text;
    bounds_.push_back(letters_.size());
  }

  size_t size() const { return bounds_.size() - 1; }
  bool empty() const { return size() == 0; }
  std::string_view operator[](size_t i) const {
    return std::string_view(letters_).substr(bounds_[i], bounds_[i + 1] - bounds_[i]);
  }
  /// A range over the strings.
  auto all() const {
    return std::views::iota(size_t{0}, size()) | std::views::transform([this](size_t i) { return (*this)[i]; });
  }

 private:
  std::string letters_;
  std::vector<size_t> bounds_{0};
};

/// Of ASCII letters only.
inline std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

/// Without the white space and byte-order mark that editors put around a text.
inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace mcr
