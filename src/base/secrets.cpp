#include "base/secrets.hpp"

#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "base/bytes.hpp"
#include "base/json.hpp"
#include "base/secret_patterns.hpp"
#include "base/string_search.hpp"
#include "base/text.hpp"

namespace tonnage {
namespace {

// Masking "1" or "true" would garble logs and hide nothing.
constexpr std::size_t shortest_secret = 6;

// A longer word is shown before it ends, so that output without spaces cannot fill memory.
constexpr std::size_t longest_held_word = 8 * kib;

// This many bytes of earlier output are kept, to match a shape's start such as "Authorization: Bearer".
constexpr std::size_t shape_context = 256;

struct Secrets {
  std::shared_mutex mutex;
  std::set<std::string> masked;
  StringSearch masked_search;
  std::map<std::string, std::string, std::less<>> credential_descriptions;
  StringSearch credential_search;
};

Secrets& secrets() {
  static Secrets instance;
  return instance;
}

template <typename Spell>
std::string replace_bytes(std::string_view value, const Spell& spell) {
  std::string spelled;
  for (const unsigned char c : value) spelled += spell(c).value_or(std::string(1, static_cast<char>(c)));
  return spelled;
}

std::set<std::string> escaped_forms(std::string_view value) {
  using Spelled = std::optional<std::string>;
  const auto escaping = [](std::string_view special) {
    return [special](unsigned char c) {
      return contains(special, c) ? Spelled(fmt::format("\\{:c}", c)) : Spelled();
    };
  };
  const auto in_single_quotes = [](unsigned char c) { return c == '\'' ? Spelled(R"('\'')") : Spelled(); };
  const auto in_dollar_quotes = [&](unsigned char c) {
    if (c == '\t') return Spelled("\\t");
    return std::isprint(c) == 0 ? Spelled(fmt::format("\\{:03o}", c)) : escaping("\\'")(c);
  };
  const auto in_a_url = [](unsigned char c) {
    const bool is_plain = std::isalnum(c) != 0 || contains(std::string_view("-_.~"), c);
    return is_plain ? Spelled() : Spelled(fmt::format("%{:02X}", c));
  };
  const std::string json = dump(value);
  return {std::string(value),
          replace_bytes(value, in_single_quotes),                      // set -x
          replace_bytes(value, in_dollar_quotes),                      // set -x, and Python's repr
          replace_bytes(value, escaping("\\\"$`")),                    // declare -x
          replace_bytes(value, escaping(" !\"$&'()*,;<>?[\\]^`{|}")),  // printf %q
          replace_bytes(value, in_a_url),
          json.substr(1, json.size() - 2)};
}

struct Span {
  std::size_t begin;
  std::size_t end;
};

std::size_t start_of_unfinished_word(std::string_view text) {
  const std::size_t earliest = text.size() - std::min(text.size(), longest_held_word);
  const std::size_t start = earliest + text.substr(earliest).find_last_of(" \t\r\n") + 1;
  // A row of dots that shows progress should not wait for its line to end.
  return text.find_first_not_of(".#=*", start) == std::string_view::npos ? text.size() : start;
}

}  // namespace

void register_secret(std::string_view value) {
  const std::scoped_lock lock(secrets().mutex);
  for (const std::string_view line : split(value, '\n')) {
    if (trim(line).size() < shortest_secret) continue;
    for (const std::string& spelling : escaped_forms(trim(line))) {
      if (secrets().masked.insert(spelling).second) secrets().masked_search.add(spelling);
    }
  }
}

void register_credential(std::string_view value, const std::string& description) {
  register_secret(value);
  if (trim(value).size() < shortest_secret) return;
  const std::scoped_lock lock(secrets().mutex);
  // Only the whole value counts, because one line of a key file may well be harmless.
  for (const std::string& spelling : escaped_forms(trim(value))) {
    if (secrets().credential_descriptions.emplace(spelling, description).second)
      secrets().credential_search.add(spelling);
  }
}

void register_variable(std::string_view name, std::string_view value) {
  for (const std::string_view password : find_url_passwords(value)) register_secret(password);
  if (is_credential_variable(name, value)) register_credential(value, fmt::format("the value of {}", name));
  if (!is_secret_variable(name, value)) return;
  register_secret(value);
  // The token in "Bearer TOKEN" may be printed alone, and so may the key in a connection string.
  if (value.find_first_of(" ;") == std::string_view::npos) return;
  const std::string assignment = fmt::format("{}={}", name, value);
  for (const ShapeMatch& match : find_secret_shapes(assignment)) register_secret(match.secret);
}

std::optional<std::string> find_credential(std::string_view text) {
  std::optional<std::string> found;
  const std::shared_lock lock(secrets().mutex);
  secrets().credential_search.scan(text, [&](std::size_t begin, std::size_t end) {
    if (!found) found = secrets().credential_descriptions.find(text.substr(begin, end - begin))->second;
  });
  return found ? found : find_credential_shape(text);
}

std::string mask_secrets(std::string_view text) {
  return SecretMasker(Masking::values_and_shapes).finish(text);
}

std::string SecretMasker::finish(std::string_view last_piece) {
  std::string rest = advance(last_piece, true);
  *this = SecretMasker(masking_);
  return rest;
}

std::string SecretMasker::advance(std::string_view piece, bool is_last) {
  window_ += piece;
  std::vector<Span> spans;
  std::shared_lock lock(secrets().mutex);
  // Every secret that is still to be found will start at `settled` or later.
  std::size_t settled = window_.size() - secrets().masked_search.scan(window_, [&](auto begin, auto end) {
    spans.push_back({begin, end});
  });
  lock.unlock();
  std::size_t context_start = settled;
  if (masking_ == Masking::values_and_shapes) {
    settled = std::min(settled, start_of_unfinished_word(window_));
    context_start = settled - std::min(settled, shape_context);
    for (const auto& [secret, with_context] : find_secret_shapes(window_)) {
      const std::size_t begin = secret.data() - window_.data();
      spans.push_back({begin, begin + secret.size()});
      // Keep the whole of a match that may continue, as a private key does on its next line.
      if (spans.back().end > context_start && with_context.size() < 2 * longest_held_word)
        context_start = std::min<std::size_t>(context_start, with_context.data() - window_.data());
    }
  }
  if (is_last) settled = window_.size();

  std::string shown;
  const auto show_until = [&](std::size_t end) {
    if (end <= shown_) return;
    shown.append(window_, shown_, end - shown_);
    shown_ = end;
    ends_in_mask_ = false;
  };
  std::ranges::sort(spans, {}, &Span::begin);
  for (const auto [begin, end] : spans) {
    if (begin >= settled || end <= shown_) continue;
    show_until(begin);
    if (begin == shown_ || !ends_in_mask_) shown += "***";
    shown_ = end;
    ends_in_mask_ = true;
  }
  show_until(settled);
  window_.erase(0, context_start);
  shown_ -= context_start;
  return shown;
}

}  // namespace tonnage
