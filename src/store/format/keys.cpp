#include "store/format/keys.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "base/text.hpp"
#include "chunk/digest.hpp"

namespace tonnage::store::keys {

namespace {

constexpr std::size_t segment_digits = 24;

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

std::string scope(std::string_view scope_name) {
  if (scope_name == main_scope) return "main/";
  const auto parts = split(scope_name, '.');
  const bool is_segment = parts.size() == 2 && !parts[0].empty() && segment(parts[0]) == parts[0] &&
                          parts[1].size() == segment_digits &&
                          parts[1].find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return fmt::format("{}{}/", untrusted_scopes, is_segment ? std::string(scope_name) : segment(scope_name));
}

Key pack(std::string_view scope_name, std::string_view id) {
  return fmt::format("{}packs/{}", scope(scope_name), id);
}

Key chunk_hint(std::string_view scope_name, std::string_view digest) {
  return fmt::format("{}hints/{}", scope(scope_name), digest);
}

Key checkpoint(std::string_view scope_name, std::string_view artifact) {
  return fmt::format("{}checkpoints/{}", scope(scope_name), segment(artifact));
}

Key probe(std::string_view scope_name, std::string_view id) {
  return fmt::format("{}probes/{}", scope(scope_name), id);
}

Key cache_entry(std::string_view scope_name, std::string_view input_key) {
  return fmt::format("{}cache/{}", scope(scope_name), input_key);
}

Key run_start(std::string_view scope_name, std::string_view run_id) {
  return run(scope_name, run_id) + "start";
}

Key last_inputs(std::string_view scope_name, std::string_view cell) {
  return fmt::format("{}inputs/{}", scope(scope_name), segment(cell));
}

Key series(std::string_view cell, std::string_view runner) {
  return all_series(cell) + segment(runner);
}

Key standing(std::string_view cell) {
  return standings() + segment(cell);
}

std::string all_series() {
  return scope(main_scope) + "history/";
}

std::string all_series(std::string_view cell) {
  return all_series() + segment(cell) + "/";
}

std::string standings() {
  return scope(main_scope) + "standings/";
}

std::string roots(std::string_view scope_name) {
  return scope(scope_name) + "roots/";
}

std::string roots(std::string_view scope_name, std::string_view artifact) {
  return roots(scope_name) + segment(artifact) + "/";
}

std::string run(std::string_view scope_name, std::string_view run_id) {
  return fmt::format("{}runs/{}/", scope(scope_name), segment(run_id));
}

std::string damage_notes(std::string_view scope_name) {
  return scope(scope_name) + "damaged/";
}

std::string run_orders(std::string_view scope_name) {
  return scope(scope_name) + "order/";
}

std::string timeline(std::string_view scope_name) {
  return scope(scope_name) + "timeline/";
}

std::string id_of(std::string_view key) {
  return std::string(key.substr(key.rfind('/') + 1));
}

bool is_id(std::string_view id) {
  return !id.empty() && id.size() <= 128 &&
         id.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

bool is_collector_list(std::string_view key) {
  constexpr std::size_t id_digits = 32;
  return key.starts_with(collector_lists) && key.size() == collector_lists.size() + id_digits &&
         is_id(key.substr(collector_lists.size()));
}

}  // namespace tonnage::store::keys
