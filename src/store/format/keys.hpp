// Where each object lives in a store. docs/store-format.md describes the layout.
#pragma once

#include <string>
#include <string_view>

#include "backend/backend.hpp"

namespace tonnage::store {

using backend::Key;

inline constexpr std::string_view main_scope = "main";
inline constexpr std::string_view local_scope = "local";

namespace keys {

inline constexpr std::string_view format_marker = "tonnage.json";
inline constexpr std::string_view collector_lists = "gc/";
inline constexpr std::string_view untrusted_scopes = "untrusted/";

// Any text as one key segment that is short, unique, and safe in a URL and on a file system that
// ignores case.
std::string segment(std::string_view text);

// Sorts the largest value first, so that a listing starts with the newest.
std::string descending(std::uint64_t value);
std::optional<std::uint64_t> parse_descending(std::string_view text);  // from the start of `text`

// Everything that a scope writes is under this prefix, and nothing else is. A scope may also be named
// by its segment, which is all that a listing tells.
std::string scope(std::string_view scope_name);

Key pack(std::string_view scope_name, std::string_view id);
Key chunk_hint(std::string_view scope_name, std::string_view digest);
Key checkpoint(std::string_view scope_name, std::string_view artifact);
Key probe(std::string_view scope_name, std::string_view id);
Key cache_entry(std::string_view scope_name, std::string_view input_key);
Key run_start(std::string_view scope_name, std::string_view run_id);
Key last_inputs(std::string_view scope_name, std::string_view cell);

// Only main keeps these.
Key series(std::string_view cell, std::string_view runner);
Key standing(std::string_view cell);

// Prefixes.
std::string all_series();
std::string all_series(std::string_view cell);
std::string standings();
std::string roots(std::string_view scope_name);
std::string roots(std::string_view scope_name, std::string_view artifact);
std::string run(std::string_view scope_name, std::string_view run_id);
std::string damage_notes(std::string_view scope_name);
std::string run_orders(std::string_view scope_name);
std::string timeline(std::string_view scope_name);

// The last segment.
std::string id_of(std::string_view key);

// Whether an id that was read from the store can safely become part of a key.
bool is_id(std::string_view id);

bool is_collector_list(std::string_view key);

}  // namespace keys
}  // namespace tonnage::store
