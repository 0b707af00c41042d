#include "store/read/contents.hpp"

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "store/format/document.hpp"
#include "store/local/source.hpp"
#include "store/protocol/damage_notes.hpp"

namespace tonnage::store {

namespace {

std::vector<PackTable> require_tables(const Store& store, const std::vector<PackRef>& packs) {
  std::vector<PackTable> tables(packs.size());
  store.in_parallel(packs.size(), [&](std::size_t i) { tables[i] = require_pack_table(store, packs[i]); });
  return tables;
}

}  // namespace

void follow_moves(const Store& store, Root root, const std::function<void(const Root&)>& read) {
  while (true) {
    try {
      return read(root);
    } catch (const MissingPack& missing) {
      // It may be of another version that `read` has open.
      if (std::ranges::count(root.tree.packs, missing.key, &PackRef::key) == 0) throw;
      auto current = read_root(store, root.address);
      if (!current || current->header.state != RootState::committed) {
        throw Error(ErrorKind::not_found, "that version of {} was removed while it was being read",
                    quote(root.header.name));
      }
      if (current->header.body_digest == root.header.body_digest) {
        note_damaged_pack(store, missing.key);
        throw Error(ErrorKind::damaged, "{} is missing", missing.key);
      }
      root = *std::move(current);
    }
  }
}

Tree select_files(const Root& root, const std::vector<std::string>& patterns) {
  Tree tree = root.tree;
  if (const auto unmatched = keep_matching(tree, patterns); !unmatched.empty()) {
    std::vector<std::string> paths;
    paths.reserve(root.tree.entries.size());
    for (const Entry& entry : root.tree.entries) paths.push_back(entry.path);
    throw Error(ErrorKind::not_found, "nothing in {} matches {}", quote(root.header.name),
                quote(unmatched.front()))
        .with_hint("it holds {}", printable(join_some(paths)));
  }
  tree.prune_packs();
  return tree;
}

PackTable require_pack_table(const Store& store, const PackRef& pack) {
  auto table = read_pack_table(store, pack);
  if (!table) throw MissingPack{pack.key()};
  return *std::move(table);
}

Contents::Contents(const Store& store, const Tree& tree)
    : Contents(tree, require_tables(store, tree.packs)) {}

Contents::Contents(const Tree& tree, std::vector<PackTable> tables)
    : tree_(tree), tables_(std::move(tables)) {
  for (const Entry& entry : tree.entries) {
    if (entry.type == EntryType::file) check(entry);
  }
}

void Contents::for_each_piece(const Entry& file, const std::function<void(const Piece&)>& visit) const {
  std::uint64_t offset = 0;
  for (const Extent& extent : file.extents) {
    if (extent.pack == Extent::zeros) {
      visit({offset, extent.length, {}, Extent::zeros, 0});
      offset += extent.length;
      continue;
    }
    for (std::uint32_t i = extent.first_chunk; i < extent.first_chunk + extent.length; ++i) {
      const StoredChunk& stored = tables_[extent.pack][i];
      visit({offset, stored.plain_size, stored.digest, extent.pack, i});
      offset += stored.plain_size;
    }
  }
}

void Contents::check(const Entry& file) const {
  const auto require = [&](bool condition) {
    if (!condition)
      throw Error(ErrorKind::damaged, "the chunks listed for {} do not make that file", quote(file.path));
  };
  // Far more than any cutter makes. It keeps the memory for a crafted file in proportion to its size.
  std::uint64_t pieces_left = 16 + file.size / (4 * kib);
  std::uint64_t size = 0;
  chunk::FileDigest digest;
  for_each_piece(file, [&](const Piece& piece) {
    size += piece.size;
    require(pieces_left-- > 0 && size <= file.size);
    digest.add(piece.size, piece.digest);
  });
  require(size == file.size && digest.finish() == file.digest);
}

}  // namespace tonnage::store
