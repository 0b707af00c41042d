#include "store/format/keys.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "chunk/digest.hpp"

namespace tonnage::store::keys {

namespace {

constexpr std::size_t segment_digits = 24;

// The keys of each kind, below their scope. Writers fill in these blanks, and the collector matches them.
constexpr auto shapes = std::to_array<std::pair<Kind, std::string_view>>({
    {Kind::pack, "packs/<32>"},
    {Kind::root, "roots/<name>/<root>"},
    {Kind::head, "heads/<name>"},
    {Kind::tag, "tags/<name>/<name>"},
    {Kind::digest, "digests/<name>/<12>"},
    {Kind::hint, "hints/<64>"},
    {Kind::checkpoint, "checkpoints/<name>"},
    {Kind::damage_note, "damaged/<32>"},
    {Kind::probe, "probes/<16>"},
    {Kind::run_order, "order/<16>"},
    {Kind::run_start, "runs/<name>/start"},
    {Kind::plan, "runs/<name>/plans/<unique>"},
    {Kind::record, "runs/<name>/records/<unique>"},
    {Kind::split, "runs/<name>/splits/<count>-<32>"},
    {Kind::timeline, "timeline/<16>-<name>"},
    {Kind::cache_entry, "cache/<64>"},
    {Kind::inputs, "inputs/<name>"},
    {Kind::series, "history/<name>/<name>"},
    {Kind::last_result, "standings/<name>"},
    {Kind::main_exports, "exports/<name>"},
});

// The expression captures the untrusted scope, if there is one, and each name. <N> is N hexadecimal digits.
std::string expression_for(std::string_view shape) {
  std::string expression = fmt::format("(?:main|untrusted/<name>)/{}()", shape);
  for (const auto& [blank, meaning] : {std::pair("<name>", R"(([a-z0-9_-]{1,64}(?:\\.<24>)?))"),
                                       {"<root>", "<16>-<12>-<16>-<unique>"},
                                       {"<unique>", "<16>-<8>"},
                                       {"<count>", "[0-9]+"},
                                       {R"(<(\d+)>)", R"([0-9a-f]{\1})"}}) {
    RE2::GlobalReplace(&expression, blank, meaning);
  }
  return expression;
}

}  // namespace

std::string segment(std::string_view text) {
  constexpr std::size_t longest_slug = 64;
  const auto is_unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; };
  std::string slug = to_lower(text.substr(0, longest_slug));
  std::ranges::replace_if(slug, is_unsafe, '_');
  if (slug == text) return slug;
  return slug + "." + chunk::digest_of(bytes_of(text)).hex().substr(0, segment_digits);
}

std::string descending(std::uint64_t value) {
  return fmt::format("{:016x}", ~value);
}

std::optional<std::uint64_t> parse_descending(std::string_view text) {
  text = text.substr(0, descending(0).size());
  std::uint64_t complement = 0;
  std::from_chars(text.data(), text.data() + text.size(), complement, 16);
  return descending(~complement) == text ? std::optional(~complement) : std::nullopt;
}

std::string scope_prefix(std::string_view scope) {
  if (scope == main_scope) return "main/";
  const auto parts = split(scope, '.');
  const bool is_segment = parts.size() == 2 && !parts[0].empty() && segment(parts[0]) == parts[0] &&
                          parts[1].size() == segment_digits &&
                          parts[1].find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return fmt::format("{}{}/", untrusted_scopes, is_segment ? std::string(scope) : segment(scope));
}

Key of(Kind kind, std::string_view scope, std::initializer_list<std::string_view> parts) {
  std::string_view shape = std::ranges::find(shapes, kind, [](const auto& row) { return row.first; })->second;
  Key key = scope_prefix(scope);
  for (const std::string_view part : parts) {
    const std::size_t blank = shape.find('<');
    key.append(shape.substr(0, blank))
        .append(shape.substr(blank).starts_with("<name>") ? segment(part) : part);
    shape.remove_prefix(shape.find('>') + 1);
  }
  return key.append(shape.substr(0, shape.find('<')));
}

std::set<std::string> folders(std::string_view scope) {
  std::set<std::string> prefixes;
  for (const auto& [kind, shape] : shapes) prefixes.insert(of(kind, scope));
  return prefixes;
}

std::optional<Parsed> parse(const Key& key) {
  static const std::deque<RE2> expressions = [] {
    std::deque<RE2> compiled;
    for (const auto& [kind, shape] : shapes) compiled.emplace_back(expression_for(shape));
    return compiled;
  }();
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const std::string_view shape = shapes[i].second;
    Parsed parsed{shapes[i].first};
    if (key.find(shape.substr(0, shape.find('<'))) == Key::npos ||
        !RE2::FullMatch(key, expressions[i], &parsed.scope, &parsed.name))
      continue;
    // Nothing under untrusted/ may pass for main's.
    if (parsed.scope == main_scope) break;
    if (parsed.scope.empty()) parsed.scope = main_scope;
    return parsed;
  }
  return std::nullopt;
}

bool is_of(Kind kind, const Key& key) {
  const auto parsed = parse(key);
  return parsed && parsed->kind == kind;
}

std::string id_of(std::string_view key) {
  return std::string(key.substr(key.rfind('/') + 1));
}

bool is_id(std::string_view id) {
  return !id.empty() && id.size() <= 128 &&
         id.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

bool is_deletion_list(std::string_view key) {
  constexpr std::size_t id_digits = 32;
  return key.starts_with(deletion_lists) && key.size() == deletion_lists.size() + id_digits &&
         is_id(key.substr(deletion_lists.size()));
}

}  // namespace tonnage::store::keys
