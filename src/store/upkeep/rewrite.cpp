#include "store/upkeep/rewrite.hpp"

#include <deque>

#include "store/format/document.hpp"
#include "store/protocol/commit.hpp"
#include "store/read/chunk_reader.hpp"
#include "store/write/pack_uploader.hpp"

namespace tonnage::store::gc {
namespace {

struct NewPlace {
  const PackRef* pack = nullptr;
  std::uint32_t chunk = 0;
};

struct ReadChunk {
  std::uint32_t index;
  std::vector<std::uint8_t> encoded;  // empty unless it is to be copied
};

// Returns as many of the wanted chunks as could be read. The others stay where they are, and keep their packs
// alive.
std::vector<ReadChunk> read_kept_chunks(const Store& store, const PackUse& pack,
                                        const std::vector<bool>& is_wanted) {
  std::vector<std::uint32_t> wanted;
  for (std::uint32_t i = 0; i < is_wanted.size(); ++i) {
    if (is_wanted[i]) wanted.push_back(i);
  }
  std::vector<ReadChunk> chunks;
  const auto keep = [&](std::uint32_t index, Bytes plain) {
    ReadChunk& read = chunks.emplace_back(ReadChunk{index});
    if (!pack.is_rewritten) return;
    read.encoded = encode_chunk(plain);
  };
  try {
    // The pack is absent if another collector has rewritten it first.
    std::ignore = read_pack_chunks(store, pack.ref, pack.table, wanted, keep);
  } catch (const Error& error) {
    if (!is_unreadable(error)) throw;
    if (pack.is_rewritten) chunks.clear();  // it has to stay, so copies would only be duplicates
  }
  return chunks;
}

class Rewriter {
public:
  Rewriter(const Store& store, const RewritePlan& plan, const ProgressHandler& on_progress)
      : store_(store), plan_(plan), on_progress_(on_progress) {
    for (const PackUse* old_pack : plan.rewritten()) {
      for (std::uint32_t i = 0; i < old_pack->table.size(); ++i) {
        if (!old_pack->used[i]) continue;
        const auto [source, chunk] = plan.kept_copies().of(*old_pack, i);
        const auto [wanted, is_first] = wanted_.try_emplace(source, source->table.size());
        if (is_first) sources_by_scope_[source->ref.scope].push_back(source);
        if (!wanted->second[chunk]) total_bytes_ += source->table[chunk].stored_size;
        wanted->second[chunk] = true;
      }
    }
  }

  std::vector<PackRef> copy_chunks() {
    for (const auto& [scope, sources] : sources_by_scope_) copy_in_scope(store_.as_scope(scope), sources);
    return {new_packs_.begin(), new_packs_.end()};
  }

  // Returns whether it moved. A root that changes meanwhile is left for the next collection.
  [[nodiscard]] bool move(const RootAddress& address) const {
    const auto root = if_readable([&] { return read_root(store_, address); });
    if (!root || root->header.state != RootState::committed) return false;
    Tree moved = root->tree;
    std::map<const PackRef*, std::uint32_t> added;
    const auto append_moved = [&](std::vector<Extent>& extents, const ChunkRange& range) {
      const PackUse* old_pack = plan_.find_rewritten(root->tree.packs[range.pack]);
      if (old_pack == nullptr) return append_extent(extents, range);
      for (std::uint32_t i = range.first; i < range.end(); ++i) {
        const std::optional<NewPlace> place = new_place_of(*old_pack, i);
        if (place && added.emplace(place->pack, moved.packs.size()).second)
          moved.packs.push_back(*place->pack);
        append_extent(extents,
                      place ? ChunkRange{added[place->pack], place->chunk, 1} : ChunkRange{range.pack, i, 1});
      }
    };
    for (Entry& entry : moved.entries) {
      for (const Extent& extent : std::exchange(entry.extents, {})) {
        std::visit(Overloaded{[&](const Zeros& zeros) { append_extent(entry.extents, zeros); },
                              [&](const ChunkRange& range) { append_moved(entry.extents, range); }},
                   extent);
      }
    }
    return !added.empty() && move_to_packs(store_.as_scope(address.scope), *root, moved);
  }

  // A version that was forgotten after the plan was made has had its chunks copied all the same. Its
  // tombstone must name the copies, so that the next collection removes them.
  void add_copies_if_forgotten(const RootAddress& address) const {
    auto root = if_readable([&] { return read_root(store_, address); });
    if (!root || !root->header.is_forgotten()) return;
    Tree tombstone = root->tree;
    std::ranges::copy_if(new_packs_, std::back_inserter(tombstone.packs), [&](const PackRef& pack) {
      return pack.scope == main_scope || pack.scope == address.scope;
    });
    std::ignore = swap_root(store_, *root, root->header, tombstone);
  }

private:
  void copy_in_scope(const Store& scoped, const std::vector<const PackUse*>& sources) {
    PackUploader uploader(scoped, PackBuilder::target_size, [](const PackRef&) {});
    std::deque<std::pair<NewPlace*, ChunkPlace>> copies;
    // A few packs are read ahead, and taken in order so that files stay contiguous.
    TaskQueue<std::vector<ReadChunk>> reading(std::min<std::size_t>(scoped.concurrency(), 6),
                                              ResultOrder::as_added);
    for (auto next = sources.begin(); const PackUse* source : sources) {
      while (next != sources.end() && !reading.is_full())
        reading.add([&, pack = *next++] { return read_kept_chunks(scoped, *pack, wanted_.at(pack)); });
      std::vector<NewPlace>& places = new_places_.try_emplace(source, source->table.size()).first->second;
      for (const auto& [index, encoded] : reading.take()) {
        const StoredChunk& stored = source->table[index];
        if (source->is_rewritten) {
          copies.emplace_back(&places[index], uploader.add(stored.digest, stored.plain_size, encoded));
        } else {
          places[index] = {&source->ref, index};
        }
        on_progress_(done_bytes_ += stored.stored_size, total_bytes_);
      }
    }
    const std::size_t first_new = new_packs_.size();
    std::ranges::move(uploader.finish(), std::back_inserter(new_packs_));
    for (const auto& [place, copy] : copies) *place = {&new_packs_[first_new + copy.pack], copy.chunk};
  }

  // A root may have come to use a chunk that was dead when the plan was made.
  [[nodiscard]] std::optional<NewPlace> new_place_of(const PackUse& old_pack, std::uint32_t chunk) const {
    if (!old_pack.used[chunk]) return std::nullopt;
    const KeptCopy source = plan_.kept_copies().of(old_pack, chunk);
    const NewPlace& place = new_places_.at(source.pack)[source.chunk];
    return place.pack != nullptr ? std::optional(place) : std::nullopt;
  }

  const Store& store_;
  const RewritePlan& plan_;
  const ProgressHandler& on_progress_;
  std::map<std::string, std::vector<const PackUse*>> sources_by_scope_;
  // Both maps are by the pack that holds a kept copy, and then by the chunk's index.
  std::map<const PackUse*, std::vector<bool>> wanted_;
  std::map<const PackUse*, std::vector<NewPlace>> new_places_;  // with no pack where the chunk was not read
  std::deque<PackRef> new_packs_;
  std::uint64_t total_bytes_ = 0;
  std::uint64_t done_bytes_ = 0;
};

}  // namespace

std::vector<PackRef> rewrite(const Store& store, const RewritePlan& plan,
                             const std::vector<SurveyedRoot>& roots, const ProgressHandler& on_progress) {
  Rewriter rewriter(store, plan, on_progress);
  std::vector<PackRef> new_packs = rewriter.copy_chunks();
  store.in_parallel(roots.size(), [&](std::size_t i) {
    const auto is_rewritten = [&](const PackRef& pack) { return plan.find_rewritten(pack) != nullptr; };
    if (roots[i].header.state == RootState::aborted || std::ranges::none_of(roots[i].packs, is_rewritten))
      return;
    if (!rewriter.move(roots[i].address)) rewriter.add_copies_if_forgotten(roots[i].address);
  });
  return new_packs;
}

}  // namespace tonnage::store::gc
