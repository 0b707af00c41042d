// A tree together with its packs' tables: every chunk of every file, checked against the files' digests.
#pragma once

#include <functional>

#include "chunk/scanner.hpp"
#include "store/format/root.hpp"

namespace tonnage::store {

struct Piece : chunk::Piece {
  ChunkPlace place;  // unless it is zeros
};

class Contents {
public:
  // `tables` are those of the tree's packs. Throws ErrorKind::damaged unless they make the tree's files.
  Contents(Tree tree, std::vector<PackTable> tables);

  // Visits the pieces in file order.
  void for_each_piece(const Entry& file, const std::function<void(const Piece&)>& visit) const;

  [[nodiscard]] const Tree& tree() const { return tree_; }
  [[nodiscard]] const PackTable& table(std::size_t pack) const { return tables_[pack]; }
  [[nodiscard]] const StoredChunk& at(ChunkPlace place) const { return tables_[place.pack][place.chunk]; }

private:
  void check(const Entry& file) const;

  Tree tree_;
  std::vector<PackTable> tables_;
};

struct RequestLimits {
  // A request costs about as much time and money as this many unwanted bytes.
  std::uint64_t bridged_gap = 512 * kib;
  // This limit keeps all cores busy on a pack that compressed very well.
  std::uint64_t plain_bytes = 64 * mib;
};

// The wanted chunks that one ranged request fetches.
struct PackRequest {
  std::uint32_t pack = 0;
  std::vector<std::uint32_t> chunks;  // ascending, and at least one
};

// Covers `wanted`, which is in any order and has no place twice, with few large requests.
std::vector<PackRequest> plan_requests(const Contents& contents, std::vector<ChunkPlace> wanted,
                                       RequestLimits limits);

// The part of the root's tree that the patterns match. One that matches nothing is an ErrorKind::not_found.
Tree select_files(const Root& root, const std::vector<std::string>& patterns);

}  // namespace tonnage::store
