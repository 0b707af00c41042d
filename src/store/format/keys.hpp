// Where each object lives in a store. docs/store-format.md describes the layout.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "backend/backend.hpp"

namespace tonnage::store {

using backend::Key;

inline constexpr std::string_view main_scope = "main";
inline constexpr std::string_view local_scope = "local";

// What a scope may hold. keys.cpp gives the shape of each kind's keys.
enum class Kind {
  pack,
  root,
  head,
  tag,
  digest,
  hint,
  checkpoint,
  damage_note,
  probe,
  run_order,
  run_start,
  plan,
  record,
  split,
  timeline,
  cache_entry,
  inputs,
  series,
  last_result,
  main_exports
};

namespace keys {

inline constexpr std::string_view format_marker = "tonnage.json";
inline constexpr std::string_view deletion_lists = "gc/";
inline constexpr std::string_view untrusted_scopes = "untrusted/";

// Fills the blanks of the kind's shape with `parts`. With too few parts, the result ends at the first blank
// that is left, and so is the prefix of all such keys.
Key of(Kind kind, std::string_view scope, std::initializer_list<std::string_view> parts = {});

// The prefixes that hold all of a scope's kinds of object.
std::set<std::string> folders(std::string_view scope);

struct Parsed {
  Kind kind{};
  std::string scope;  // as a segment, which is all that a key tells of it
  std::string name;   // the key's first segment that stands for a name or a run, if it has one
};

// Empty for a key that this version of tonnage would not have written.
std::optional<Parsed> parse(const Key& key);
bool is_of(Kind kind, const Key& key);
bool is_deletion_list(std::string_view key);

// Everything that a scope writes is under this prefix, and nothing else is. `scope` may be given as its
// segment.
std::string scope_prefix(std::string_view scope);

// Turns any text into one key segment that is short, unique, and safe in a URL and on a file system that
// ignores case.
std::string segment(std::string_view text);

// Spells a number so that the largest sorts first, and a listing starts with the newest.
std::string descending(std::uint64_t value);
std::optional<std::uint64_t> parse_descending(std::string_view text);  // from the start of `text`

// The last segment of a key.
std::string id_of(std::string_view key);

// Whether an id that was read from the store can safely become part of a key.
bool is_id(std::string_view id);

}  // namespace keys
}  // namespace tonnage::store
