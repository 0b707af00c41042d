#include "store/read/chunk_reader.hpp"

#include "base/text.hpp"
#include "codec/codec.hpp"
#include "os/machine.hpp"
#include "store/format/document.hpp"
#include "store/protocol/damage_notes.hpp"

namespace tonnage::store {

MutableBytes reused_room(std::size_t size) {
  thread_local std::vector<std::uint8_t> memory(codec::max_plain_size);
  return MutableBytes(memory).first(size);
}

bool read_pack_chunks(const Store& store, const PackRef& pack, const PackTable& table,
                      std::span<const std::uint32_t> wanted,
                      const std::function<void(std::uint32_t index, Bytes plain)>& sink,
                      const RoomSource& room) {
  const Key key = pack.key();
  const auto deliver = [&](const StoredChunk& stored, Bytes encoded) {
    const MutableBytes plain = room(stored.plain_size);
    parse_stored(key, [&] {
      codec::decode(encoded, plain);
      if (chunk::digest_of(plain) != stored.digest)
        throw Error(ErrorKind::damaged, "the chunk at byte {} does not match its digest", stored.offset);
    });
    sink(wanted.front(), plain);
    wanted = wanted.subspan(1);
  };
  std::uint32_t arriving = 0;  // a wanted chunk, or one in a bridged gap
  std::string partial;
  const auto receive = [&](Bytes bytes) {
    while (!bytes.empty() && !wanted.empty()) {
      const std::size_t size = table[arriving].stored_size;
      Bytes encoded = bytes.first(std::min(bytes.size(), size - partial.size()));
      bytes = bytes.subspan(encoded.size());
      if (encoded.size() < size) encoded = bytes_of(partial.append(text_of(encoded)));
      if (encoded.size() < size) return;
      if (arriving == wanted.front()) deliver(table[arriving], encoded);
      partial.clear();
      ++arriving;
    }
  };
  try {
    // A second attempt goes on from the chunk that failed.
    return wanted.empty() || reread_if_damaged([&] {
             partial.clear();
             arriving = wanted.front();
             const std::uint64_t begin = table[arriving].offset;
             const StoredChunk& last = table[wanted.back()];
             if (!store.backend().read(key, {begin, last.offset + last.stored_size - begin}, receive))
               return false;
             if (!wanted.empty()) throw Error(ErrorKind::damaged, "{} is damaged: it ends early", key);
             return true;
           });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::damaged) note_damaged_pack(store, key);
    throw;
  }
}

ChunkReader::ChunkReader(const Store& store, Root root, Selection select)
    : store_(store),
      address_(root.address),
      digest_(root.header.digest),
      select_(std::move(select)),
      first_(locate(std::move(root))) {}

void ChunkReader::read(std::vector<ChunkPlace> wanted, RequestLimits limits, const Sink& sink) const {
  read_by_request(std::move(wanted), limits, [&](const Fetch& request) { request(sink, reused_room); });
}

void ChunkReader::read_by_request(std::vector<ChunkPlace> wanted, RequestLimits limits,
                                  const std::function<void(const Fetch&)>& make_request) const {
  // One connection to S3 carries about 90 MB/s, which is an eighth of what a core can decode and write.
  const std::size_t connections = std::min(store_.concurrency(), 8 * os::core_count());
  // Such a server sends a pack from its start for each request.
  if (store_.backend().capabilities().ignores_ranges) limits = {UINT64_MAX, UINT64_MAX};
  const std::vector<PackRequest> requests = plan_requests(contents(), std::move(wanted), limits);
  os::parallel_for_in_background(requests.size(), connections, [&](std::size_t i) {
    make_request([&](const Sink& sink, const RoomSource& room) { fetch(first_, requests[i], sink, room); });
  });
}

ChunkReader::Placement ChunkReader::locate(Root root) const {
  while (true) {
    Tree tree = select_(root);
    tree.prune_packs();
    std::vector<PackTable> tables(tree.packs.size());
    std::atomic<const PackRef*> missing = nullptr;
    store_.in_parallel(tables.size(), [&](std::size_t i) {
      auto table = read_pack_table(store_, tree.packs[i]);
      if (!table) missing = &tree.packs[i];
      tables[i] = std::move(table).value_or(PackTable());
    });
    if (missing == nullptr) return {root.header.body_digest, Contents(std::move(tree), std::move(tables))};
    root = reread_root(root.header.body_digest, missing.load()->key());
  }
}

// Only a change to the root explains why one of its packs is gone.
Root ChunkReader::reread_root(const std::string& old_body_digest, const Key& missing_pack) const {
  auto root = read_root(store_, address_);
  if (!root || root->header.state != RootState::committed)
    throw Error(ErrorKind::not_found, "that version of {} was removed while it was being read",
                quote(address_.name));
  if (root->header.digest != digest_)
    throw Error(ErrorKind::damaged, "{} now lists other files", address_.key());
  if (root->header.body_digest != old_body_digest) return *std::move(root);
  note_damaged_pack(store_, missing_pack);
  throw Error(ErrorKind::damaged, "{} is missing", missing_pack);
}

const ChunkReader::Placement& ChunkReader::follow_move(const Placement& old, const Key& missing_pack) const {
  const std::scoped_lock lock(mutex_);
  // Another thread may have followed this move already.
  if (!later_.empty() && &later_.back() != &old) return later_.back();
  Placement& moved = later_.emplace_back(locate(reread_root(old.body_digest, missing_pack)));
  for (const Entry& file : moved.contents.tree().entries) {
    moved.contents.for_each_piece(
        file, [&](const Piece& piece) { moved.places.emplace(piece.digest, piece.place); });
  }
  return moved;
}

void ChunkReader::fetch(const Placement& placement, const PackRequest& request, const Sink& sink,
                        const RoomSource& room) const {
  const PackRef& pack = placement.contents.tree().packs[request.pack];
  const PackTable& table = placement.contents.table(request.pack);
  std::span<const std::uint32_t> rest = request.chunks;
  const auto deliver = [&](std::uint32_t index, Bytes plain) {
    sink(table[index].digest, plain);
    rest = rest.subspan(1);
  };
  if (read_pack_chunks(store_, pack, table, rest, deliver, room)) return;

  const Placement& moved = follow_move(placement, pack.key());
  std::vector<ChunkPlace> places;
  for (const std::uint32_t index : rest) {
    const auto found = moved.places.find(table[index].digest);
    if (found == moved.places.end() || moved.contents.at(found->second).plain_size != table[index].plain_size)
      throw Error(ErrorKind::damaged, "{} now lists other files", address_.key());
    places.push_back(found->second);
  }
  for (const PackRequest& next : plan_requests(moved.contents, std::move(places), {}))
    fetch(moved, next, sink, room);
}

}  // namespace tonnage::store
