#include "base/secrets.hpp"

#include <mutex>
#include <set>
#include <shared_mutex>
#include <utility>

#include "base/text.hpp"

namespace tonnage {
namespace {

// Masking "1" or "true" would garble logs and hide nothing.
constexpr std::size_t shortest_secret = 6;

struct Secrets {
  std::shared_mutex mutex;
  std::set<std::string, std::less<>> values;
};

Secrets& secrets() {
  static Secrets instance;
  return instance;
}

using Span = std::pair<std::size_t, std::size_t>;

// Where secrets stand in `text`, in order, with overlapping ones merged.
std::vector<Span> find_secrets(std::string_view text) {
  std::vector<Span> found;
  const std::shared_lock lock(secrets().mutex);
  for (const std::string& value : secrets().values) {
    for (auto at = text.find(value); at != std::string_view::npos; at = text.find(value, at + 1)) {
      found.emplace_back(at, at + value.size());
    }
  }
  std::ranges::sort(found);
  std::vector<Span> merged;
  for (const auto& [begin, end] : found) {
    if (merged.empty() || begin >= merged.back().second) merged.emplace_back(begin, end);
    merged.back().second = std::max(merged.back().second, end);
  }
  return merged;
}

// Where the longest ending of `text` that more bytes could turn into a secret begins.
std::size_t find_unfinished_secret(std::string_view text) {
  std::size_t earliest = text.size();
  const std::shared_lock lock(secrets().mutex);
  for (const std::string& value : secrets().values) {
    for (std::size_t at = text.size() - std::min(text.size(), value.size() - 1); at < earliest; ++at) {
      if (value.starts_with(text.substr(at))) earliest = at;
    }
  }
  return earliest;
}

}  // namespace

void register_secret(std::string_view value) {
  const std::scoped_lock lock(secrets().mutex);
  for (const std::string_view line : split(value, '\n')) {
    if (trim(line).size() >= shortest_secret) secrets().values.emplace(trim(line));
  }
}

std::vector<std::string_view> find_url_passwords(std::string_view text) {
  constexpr std::string_view mark = "://";
  // A lone user such as "ubuntu" is no token.
  constexpr std::size_t shortest_token = 20;
  std::vector<std::string_view> found;
  const auto read_login = [&](std::string_view login) {
    const std::string_view user = login.substr(0, login.find(':'));
    if (user.size() >= shortest_token) found.push_back(user);
    if (user.size() < login.size()) found.push_back(login.substr(user.size() + 1));
  };
  for (std::size_t at = 0; (at = text.find(mark)) != std::string_view::npos;) {
    text.remove_prefix(at + mark.size());
    const std::string_view authority = text.substr(0, text.find_first_of("/ \n"));
    const std::size_t last = authority.rfind('@');
    if (last == std::string_view::npos) continue;
    read_login(authority.substr(0, last));
    // People leave an @ unescaped in a password, but there may also be one in a query, or in the list or
    // JSON that holds the URL.
    const std::size_t host_end = authority.find_first_of("?#,;\"'\t\r", authority.find('@'));
    if (host_end < last) read_login(authority.substr(0, authority.rfind('@', host_end)));
  }
  return found;
}

void register_url_passwords(std::string_view text) {
  for (const std::string_view password : find_url_passwords(text)) register_secret(password);
}

bool is_secret_name(std::string_view name) {
  static const auto secret_words = split_list(
      "token,secret,secrets,password,passwd,pass,passphrase,credential,credentials,key,apikey,pat,jwt");
  static const auto location_words = split_list("file,path,dir,url,uri");
  const std::string lowered = to_lower(name);
  const auto words = split(lowered, '_');
  if (lowered.ends_with("cache_key") || lowered.ends_with("public_key")) return false;
  const auto is_secret = [](std::string_view word) {
    return contains(secret_words, word) || word.ends_with("token") || word.ends_with("password");
  };
  // Everything under the SECRET_ prefix is one, whatever it holds.
  return words.front() == "secret" ||
         (std::ranges::any_of(words, is_secret) && !contains(location_words, words.back()));
}

std::string mask_secrets(std::string_view text) {
  std::string masked;
  std::size_t done = 0;
  for (const auto& [begin, end] : find_secrets(text)) {
    masked.append(text.substr(done, begin - done)).append("***");
    done = end;
  }
  return masked.append(text.substr(done));
}

std::string SecretMasker::feed(std::string_view piece) {
  held_ += piece;
  std::size_t ready = find_unfinished_secret(held_);
  if (ready < held_.size()) {
    for (const auto& [begin, end] : find_secrets(held_)) {
      if (begin < ready && ready < end) ready = begin;
    }
  }
  std::string shown = mask_secrets(std::string_view(held_).substr(0, ready));
  held_.erase(0, ready);
  return shown;
}

std::string SecretMasker::finish() {
  return mask_secrets(std::exchange(held_, {}));
}

}  // namespace tonnage
