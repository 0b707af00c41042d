// A root: one version of an artifact. A short header says what it is, and a body holds its tree.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "store/format/provenance.hpp"
#include "store/format/tree.hpp"

namespace tonnage::store {

// Only a committed root is an artifact. A pending one protects its packs from the collector. Any state that
// a later version adds is read as `unknown`.
enum class RootState { unknown, aborted, pending, committed };
NLOHMANN_JSON_SERIALIZE_ENUM(RootState, {{RootState::unknown, "unknown"},
                                         {RootState::aborted, "aborted"},
                                         {RootState::pending, "pending"},
                                         {RootState::committed, "committed"}})

struct RootAddress {
  std::string scope;
  std::string name;
  std::string id;  // ids of one name sort with the latest first

  [[nodiscard]] Key key() const { return keys::of(Kind::root, scope, {name, id}); }
};

// Names and tags have limits, so that any header fits in this size.
inline constexpr std::uint64_t max_header_size = 16 * kib;

// Protects a version for as long as a tag may point to it. See protocol/tags.hpp.
struct TagClaim {
  std::string id;
  std::string tag;
  std::string author;  // only in the scope `local`

  // A copy that is to be tagged is committed with a claim of this id, or a collector could expire it first.
  static constexpr std::string_view provisional_id = "copy";
  [[nodiscard]] bool is_provisional() const { return id == provisional_id; }
};
TONNAGE_JSON_FIELDS(TagClaim, id, tag, author)

struct RootHeader {
  RootState state = RootState::pending;
  std::vector<std::string> features;  // that a reader must have; this version has none
  std::string name;
  Provenance provenance;
  Identity writer;
  std::string failed_budget;  // what the gate said of its size or of a metric, until that is accepted
  std::string promoted_from;  // the scope that a tag copied it from
  std::uint64_t bytes = 0;
  std::uint64_t files = 0;
  std::string digest;  // Tree::content_digest, which no move to other packs changes
  int cutter = 0;
  bool pinned = false;
  std::vector<TagClaim> tags;
  bool expired = false;              // an aborted root that the collector retired, and nobody asked to forget
  std::optional<Timestamp> expires;  // the earliest of its packs, under a bucket's lifecycle rule
  std::uint64_t revision = 0;        // rises with every swap, so that no version of the object recurs
  std::uint64_t tree_size = 0;
  std::string body_digest;

  [[nodiscard]] bool is_supported() const { return state != RootState::unknown && features.empty(); }

  // A root in an unknown state may be a version, so a read must not pass over it.
  [[nodiscard]] bool may_be_committed() const {
    return state == RootState::committed || state == RootState::unknown;
  }
  [[nodiscard]] bool is_protected() const { return pinned || !tags.empty(); }
  [[nodiscard]] std::set<std::string> tag_names() const;

  // The bytes that only a forgotten version held must be erased.
  [[nodiscard]] bool is_forgotten() const { return state == RootState::aborted && !expired; }
  [[nodiscard]] bool is_good() const { return failed_budget.empty(); }
  [[nodiscard]] std::string status() const {
    return !is_supported() ? "unsupported" : is_good() ? "good" : "over_budget";
  }
};
TONNAGE_JSON_FIELDS(RootHeader, state, features, name, provenance, writer, failed_budget, promoted_from,
                    bytes, files, digest, cutter, pinned, tags, expired, expires, revision, tree_size,
                    body_digest)

struct StoredVersion {
  RootAddress address;
  RootHeader header;
};

struct Root {
  RootAddress address;
  RootHeader header;
  Tree tree;
  backend::Version version;
  Json stored_header;  // with any fields that this version does not know
};

// Throws ErrorKind::unsupported, and names the cause, unless this version may read and change the root.
void require_supported(const RootHeader& header);

// The start of a root's id, which is the same for all the roots of one run.
std::string_view run_part_of(std::string_view root_id);

inline bool is_same_run(std::string_view root_id, std::string_view other_id) {
  return run_part_of(root_id) == run_part_of(other_id);
}

bool is_root_of_run(std::string_view root_id, std::string_view run);

// The WRITTEN part of the newest id that this attempt of the run has given `name`, or 0.
std::uint64_t find_last_write(const Store& store, const std::string& name, const Provenance& provenance);

// The WRITTEN part for a new write, which is after `last_write` even if this machine's clock is behind.
std::uint64_t write_after(std::uint64_t last_write);

std::uint64_t written_part_of(std::string_view root_id);

// A new id each time. All of them start with root_id_prefix.
std::string make_root_id(const Provenance& provenance, std::uint64_t written = write_after(0));
std::string root_id_prefix(const Provenance& provenance, std::uint64_t written);

// Sets the header's totals and digests from the tree, and returns the body that goes with that header.
std::string encode_root_body(RootHeader& header, const Tree& tree);

// Throws ErrorKind::damaged, or a Json::exception. Of an unsupported root's tree it reads only the list of
// packs.
Root parse_root(const std::string& scope, const Key& key, const backend::Object& object);

// Each is empty when the root is absent, and throws ErrorKind::damaged when it is unreadable. Only the first
// refuses a root that is not supported.
std::optional<Root> read_root(const Store& store, const RootAddress& address);
std::optional<Root> read_any_root(const Store& store, const std::string& scope, const Key& key);
std::optional<RootHeader> read_root_header(const Store& store, const Key& key);

// Replaces the root, in the store and in `root`, unless it has changed since it was read. Only
// store/protocol/commit.hpp may use this to make it name other packs.
[[nodiscard]] bool swap_root(const Store& store, Root& root, RootHeader header, const Tree& tree);

}  // namespace tonnage::store
