// The files of one artifact version, and where their chunks are.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "store/format/pack.hpp"

namespace tonnage::store {

// Joins lambdas into one visitor for a variant.
template <typename... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

inline constexpr std::size_t max_tree_entries = 1'000'000;
inline constexpr std::uint64_t max_artifact_size = 4096 * gib;

// Consecutive chunks of one pack.
struct ChunkRange {
  std::uint32_t pack = 0;  // an index into Tree::packs
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  [[nodiscard]] std::uint32_t end() const { return first + count; }

  // Takes in `next` if that follows this range directly, and returns whether it did.
  bool extend_by(const ChunkRange& next);
};

// Zeros are not stored.
struct Zeros {
  std::uint64_t size = 0;
};

// Says where some consecutive bytes of a file come from.
using Extent = std::variant<Zeros, ChunkRange>;

// Lengthens the last extent where `extent` continues it.
void append_extent(std::vector<Extent>& extents, const Extent& extent);

enum class EntryType : std::uint8_t { file = 0, directory = 1, symlink = 2 };

struct Entry {
  std::string path;  // relative, with slashes, in whatever encoding the file system had
  EntryType type = EntryType::file;
  std::uint32_t mode = 0;
  std::string link_target;
  std::uint64_t size = 0;
  chunk::Digest digest;
  std::vector<Extent> extents;

  // Zeros are left as holes, and take no room.
  [[nodiscard]] std::uint64_t size_besides_zeros() const;
};

struct Tree {
  std::vector<PackRef> packs;
  std::vector<Entry> entries;  // sorted by path, so a directory comes before what it holds

  // Null when there is none.
  [[nodiscard]] const Entry* find(std::string_view path) const;

  [[nodiscard]] std::uint64_t total_size() const;
  [[nodiscard]] std::uint64_t file_count() const;

  // Equal for trees with equal names, modes and contents, wherever their chunks are.
  [[nodiscard]] chunk::Digest content_digest() const;

  // Drops the packs that no extent uses.
  void prune_packs();
};

// Visits the stored chunks that a Tree or an Entry needs. Whatever keeps, checks or moves stored data asks
// this, so a new kind of extent has to be accounted for only here.
template <typename Owner, typename Visitor>
void for_each_chunk_range(Owner& owner, const Visitor& visit) {
  if constexpr (std::is_same_v<const Owner, const Tree>) {
    for (auto& entry : owner.entries) for_each_chunk_range(entry, visit);
  } else {
    for (auto& extent : owner.extents) std::visit(Overloaded{[](const Zeros&) {}, visit}, extent);
  }
}

std::string serialize(const Tree& tree);

// Throws ErrorKind::damaged unless the tree is safe to restore: no path or symlink leads out of it.
Tree parse_tree(Bytes bytes, const std::string& own_scope);

// "a/b" for "a/b/c", and "" for "a".
std::string_view parent_of(std::string_view path);

// Whether the symlink `link` of `tree` points to a place inside it, whether or not anything is there.
bool stays_inside(const Tree& tree, const Entry& link);

struct LinkRoute {
  std::vector<const Entry*> passed;  // directories and other links
  const Entry* target = nullptr;     // which may be a link itself; null if there is none
};

LinkRoute route_of(const Tree& tree, const Entry& link);

// The file at the end of a symlink, or of a chain of them. Null if there is none.
const Entry* file_behind(const Tree& tree, const Entry& link);

}  // namespace tonnage::store
