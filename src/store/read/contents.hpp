// A tree together with its packs' tables: every chunk of every file, checked against the files' digests.
#pragma once

#include <functional>
#include <vector>

#include "store/format/root.hpp"

namespace tonnage::store {

// A pack is gone. The root may have been rewritten to use others, so it is worth reading again.
struct MissingPack {
  Key key;
};

// Calls `read`, and again with the root as it then stands if a collector has moved it to other packs.
// A MissingPack that is not explained so becomes an Error.
void follow_moves(const Store& store, Root root, const std::function<void(const Root&)>& read);

// The part of the root's tree that the patterns match. One that matches nothing is an ErrorKind::not_found.
Tree select_files(const Root& root, const std::vector<std::string>& patterns);

// Throws MissingPack, or ErrorKind::damaged.
PackTable require_pack_table(const Store& store, const PackRef& pack);

class Contents {
public:
  // Throws MissingPack, or ErrorKind::damaged. `tree` must outlive this.
  Contents(const Store& store, const Tree& tree);

  // With the tables of the tree's packs already at hand.
  Contents(const Tree& tree, std::vector<PackTable> tables);

  struct Piece {
    std::uint64_t offset;  // in the file
    std::uint64_t size;
    chunk::Digest digest;  // Digest{} for zeros
    std::uint32_t pack;    // Extent::zeros for zeros
    std::uint32_t chunk;
  };

  // In file order.
  void for_each_piece(const Entry& file, const std::function<void(const Piece&)>& visit) const;

  [[nodiscard]] const Tree& tree() const { return tree_; }
  [[nodiscard]] const PackTable& table(std::size_t pack) const { return tables_[pack]; }

private:
  void check(const Entry& file) const;

  const Tree& tree_;
  std::vector<PackTable> tables_;
};

}  // namespace tonnage::store
