// A root: one version of an artifact. A short header says what it is, and a body holds its tree.
#pragma once

#include <optional>
#include <string>

#include "store/format/provenance.hpp"
#include "store/format/tree.hpp"

namespace tonnage::store {

// Only a committed root is an artifact. A pending one protects its packs from the collector.
enum class RootState { aborted, pending, committed };
NLOHMANN_JSON_SERIALIZE_ENUM(RootState, {{RootState::aborted, "aborted"},
                                         {RootState::pending, "pending"},
                                         {RootState::committed, "committed"}})

struct RootAddress {
  std::string scope;
  std::string name;
  std::string id;  // ids of one name sort with the latest first

  [[nodiscard]] Key key() const { return keys::of(Kind::root, scope, {name, id}); }
};

struct RootHeader {
  RootState state = RootState::pending;
  std::string name;
  Provenance provenance;
  Identity writer;
  std::string failed_budget;  // what the gate said of its size or of a metric, until that is accepted
  std::uint64_t bytes = 0;
  std::uint64_t files = 0;
  std::string digest;  // Tree::content_digest
  int cutter = 0;
  bool pinned = false;
  bool expired = false;              // an aborted root that the collector retired, and nobody asked to forget
  std::optional<Timestamp> expires;  // the earliest of its packs, under a bucket's lifecycle rule
  std::uint64_t revision = 0;        // rises with every swap, so that no version of the object recurs
  std::uint64_t tree_size = 0;
  std::string body_digest;

  // If so, the bytes that only it held must go.
  [[nodiscard]] bool is_forgotten() const { return state == RootState::aborted && !expired; }
  [[nodiscard]] bool is_good() const { return failed_budget.empty(); }
  [[nodiscard]] std::string status() const { return is_good() ? "good" : "over_budget"; }
};
TONNAGE_JSON_FIELDS(RootHeader, state, name, provenance, writer, failed_budget, bytes, files, digest, cutter,
                    pinned, expired, expires, revision, tree_size, body_digest)

struct StoredVersion {
  RootAddress address;
  RootHeader header;
};

struct Root {
  RootAddress address;
  RootHeader header;
  Tree tree;
  backend::Version version;
};

// What the ids of one run's roots start with, and what they all contain.
std::string root_id_prefix(std::string_view run, std::uint64_t run_order);
std::string root_id_run_mark(std::string_view run);

// The place of the last write to `name` in this attempt of a run, or 0.
std::uint64_t find_last_write(const Store& store, const std::string& name, const Provenance& provenance);

// A new id each time, which sorts as newer than `last_write` even if this machine's clock is behind.
std::string make_root_id(const Provenance& provenance, std::uint64_t last_write = 0);

// Fills in the header's account of the tree, and returns the body to seal with it.
std::string encode_root_body(RootHeader& header, const Tree& tree);

// Throws ErrorKind::damaged, or a Json::exception.
Root parse_root(const std::string& scope, const Key& key, const backend::Object& object);

// Each is empty when the root is absent, and throws ErrorKind::damaged when it is unreadable.
std::optional<Root> read_root(const Store& store, const RootAddress& address);
std::optional<Root> read_root_at(const Store& store, const std::string& scope, const Key& key);
std::optional<RootHeader> read_root_header(const Store& store, const Key& key);

// Replaces the root, in the store and in `root`, unless it has changed since it was read. Only
// store/protocol/commit.hpp may use this to make it name other packs.
[[nodiscard]] bool swap_root(const Store& store, Root& root, RootHeader header, const Tree& tree);

}  // namespace tonnage::store
