// A pack holds encoded chunks in file order, and then a table of them. It never changes, and its name is
// never reused.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "base/binary.hpp"
#include "chunk/digest.hpp"
#include "os/buffer.hpp"
#include "store/format/store.hpp"

namespace tonnage::store {

// What a root knows of a pack: enough to fetch its table in one request, and to trust it.
struct PackRef {
  std::string scope;
  std::string id;
  std::uint64_t size = 0;
  std::uint32_t chunk_count = 0;
  chunk::Digest table_digest;

  [[nodiscard]] Key key() const { return keys::of(Kind::pack, scope, {id}); }
  bool operator==(const PackRef&) const = default;
};

// A reference can say only "my own scope" or "main", so no root can reach into a third scope.
void write_pack_refs(BinaryWriter& out, const std::vector<PackRef>& packs);
std::vector<PackRef> read_pack_refs(BinaryReader& in, const std::string& own_scope);

inline constexpr std::uint64_t table_row_size = sizeof(chunk::Digest) + 2 * sizeof(std::uint32_t);
inline constexpr std::uint64_t pack_footer_size = 8;

struct StoredChunk {
  chunk::Digest digest;
  std::uint32_t plain_size = 0;
  std::uint32_t stored_size = 0;
  std::uint64_t offset = 0;  // in the pack

  [[nodiscard]] std::uint32_t footprint() const { return stored_size + table_row_size; }
};

using PackTable = std::vector<StoredChunk>;

struct ChunkPlace {
  std::uint32_t pack = 0;   // an index into a list of packs, such as a tree's
  std::uint32_t chunk = 0;  // an index into that pack's table

  std::strong_ordering operator<=>(const ChunkPlace&) const = default;
};

// Throws ErrorKind::damaged.
PackTable parse_pack_table(const PackRef& pack, Bytes table);

// Empty when the pack is absent.
std::optional<PackTable> read_pack_table(const Store& store, const PackRef& pack);

class PackBuilder {
public:
  // A dozen packs of this size fit in memory while they upload, and their requests cost little.
  static constexpr std::size_t target_size = 16 * mib;
  static constexpr std::size_t buffer_size = target_size + 2 * mib;

  struct Finished {
    PackRef ref;
    os::BufferPool::Buffer memory;  // its first ref.size bytes
  };

  explicit PackBuilder(os::BufferPool::Buffer memory) : memory_(std::move(memory)) {}

  // Returns the chunk's index in the table. Not to be called once the pack has its target size.
  std::uint32_t add(const chunk::Digest& digest, std::size_t plain_size, Bytes encoded);
  [[nodiscard]] std::size_t size() const { return size_ + table_.written().size(); }

  // The reference has no id yet.
  Finished finish(const std::string& scope) &&;

private:
  void append(Bytes bytes);

  os::BufferPool::Buffer memory_;
  std::size_t size_ = 0;
  std::uint32_t chunk_count_ = 0;
  BinaryWriter table_;
};

}  // namespace tonnage::store
