#include "store/read/fetch.hpp"

#include <algorithm>

#include "codec/codec.hpp"
#include "store/format/document.hpp"
#include "store/protocol/damage_notes.hpp"

namespace tonnage::store {
namespace {

// Decodes on the thread that receives, while the bytes are still in its cache.
class RangeReader {
public:
  RangeReader(const PackRef& pack, const PackTable& table, std::span<const std::uint32_t> wanted,
              const PackSink& sink, const RoomSource& room)
      : key_(pack.key()), table_(table), sink_(sink), room_(room), wanted_(wanted) {}

  // After a failure, another call goes on from the chunk that failed.
  void read_rest(const Store& store) {
    if (wanted_.empty()) return;
    partial_.clear();
    arriving_ = wanted_.front();
    const StoredChunk& last = table_[wanted_.back()];
    const std::uint64_t begin = table_[arriving_].offset;
    const std::uint64_t end = last.offset + last.stored_size;
    if (!store.backend().read(key_, {begin, end - begin}, [this](Bytes piece) { receive(piece); })) {
      throw MissingPack{key_};
    }
    if (!wanted_.empty()) throw Error(ErrorKind::damaged, "{} is damaged: it ends early", key_);
  }

private:
  void receive(Bytes piece) {
    while (!piece.empty() && !wanted_.empty()) {
      const std::size_t size = table_[arriving_].stored_size;
      Bytes encoded = piece.first(std::min(piece.size(), size - partial_.size()));
      piece = piece.subspan(encoded.size());
      if (encoded.size() < size) encoded = bytes_of(partial_.append(text_of(encoded)));
      if (encoded.size() < size) return;
      if (arriving_ == wanted_.front()) deliver(table_[arriving_], encoded);
      partial_.clear();
      ++arriving_;
    }
  }

  void deliver(const StoredChunk& stored, Bytes encoded) {
    const MutableBytes plain = room_(stored.plain_size);
    parse_stored(key_, [&] {
      codec::decode(encoded, plain);
      if (chunk::digest_of(plain) != stored.digest) {
        throw Error(ErrorKind::damaged, "the chunk at byte {} does not match its digest", stored.offset);
      }
    });
    sink_(wanted_.front(), plain);
    wanted_ = wanted_.subspan(1);
  }

  const Key key_;
  const PackTable& table_;
  const PackSink& sink_;
  const RoomSource& room_;
  std::span<const std::uint32_t> wanted_;  // and not yet delivered
  std::uint32_t arriving_ = 0;             // wanted, or in a bridged gap
  std::string partial_;
};

}  // namespace

MutableBytes reused_room(std::size_t size) {
  thread_local std::vector<std::uint8_t> memory(codec::max_plain_size);
  return MutableBytes(memory).first(size);
}

std::vector<ChunkRange> plan_ranges(const Contents& contents, std::vector<ChunkPlace> wanted,
                                    RangeLimits limits) {
  const auto is_near = [&](ChunkPlace previous, ChunkPlace next) {
    const PackTable& table = contents.table(next.pack);
    return previous.pack == next.pack &&
           table[next.chunk].offset - table[previous.chunk + 1].offset <= limits.bridged_gap;
  };
  std::ranges::sort(wanted);
  std::vector<ChunkRange> ranges;
  std::uint64_t plain_bytes = 0;
  for (const ChunkPlace place : wanted) {
    if (ranges.empty() || plain_bytes >= limits.plain_bytes || !is_near(ranges.back().back(), place)) {
      ranges.emplace_back();
      plain_bytes = 0;
    }
    ranges.back().push_back(place);
    plain_bytes += contents.table(place.pack)[place.chunk].plain_size;
  }
  return ranges;
}

void fetch_range(const Store& store, const Contents& contents, const ChunkRange& range, const ChunkSink& sink,
                 const RoomSource& room) {
  const std::uint32_t pack = range.front().pack;
  std::vector<std::uint32_t> wanted;
  for (const ChunkPlace place : range) wanted.push_back(place.chunk);
  fetch_chunks(
      store, contents.tree().packs[pack], contents.table(pack), wanted,
      [&](std::uint32_t chunk, Bytes plain) {
        sink({pack, chunk}, plain);
      },
      room);
}

void fetch_chunks(const Store& store, const PackRef& pack, const PackTable& table,
                  const std::vector<std::uint32_t>& wanted, const PackSink& sink, const RoomSource& room) {
  RangeReader reader(pack, table, wanted, sink, room);
  try {
    with_rereads([&] { reader.read_rest(store); });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::damaged) note_damaged_pack(store, pack.key());
    throw;
  }
}

}  // namespace tonnage::store
