// The one way to read stored bytes. Chunks come in few large requests, and each is decoded and verified on
// the thread that receives it.
#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "store/read/contents.hpp"

namespace tonnage::store {

// Gives the memory that the next chunk is decoded into.
using RoomSource = std::function<MutableBytes(std::size_t size)>;

// Gives a thread the same memory for each chunk, which therefore lives only until the sink returns.
MutableBytes reused_room(std::size_t size);

// Hands `sink` the chunks of one pack that have the ascending indexes `wanted`, with one request. Returns
// false if the pack is absent. For a chunk that is wrong on every reading, it leaves a note and throws
// ErrorKind::damaged.
[[nodiscard]] bool read_pack_chunks(const Store& store, const PackRef& pack, const PackTable& table,
                                    std::span<const std::uint32_t> wanted,
                                    const std::function<void(std::uint32_t index, Bytes plain)>& sink,
                                    const RoomSource& room = reused_room);

// Reads some files of one version. If a collector moves the version to other packs meanwhile, the reader
// follows it, and its caller notices nothing. Safe to call from many threads.
//
// Every function may throw ErrorKind::damaged, or ErrorKind::not_found if the version has been removed.
class ChunkReader {
public:
  // Picks the files to read. It is called again after each move.
  using Selection = std::function<Tree(const Root&)>;
  using Sink = std::function<void(const chunk::Digest&, Bytes plain)>;
  // Makes one request, and passes its chunks to the sink.
  using Fetch = std::function<void(const Sink&, const RoomSource&)>;

  // Reads the tables of the packs that the files need. `store` must outlive the reader.
  ChunkReader(const Store& store, Root root, Selection select);

  // Places refer to these contents for as long as the reader lives, wherever the chunks have moved.
  [[nodiscard]] const Contents& contents() const { return first_.contents; }

  // Hands `sink` each chunk once, on any thread and in any order. No two of `wanted` may have the same
  // digest.
  void read(std::vector<ChunkPlace> wanted, RequestLimits limits, const Sink& sink) const;

  // The same, for a caller that keeps some state for each request.
  void read_by_request(std::vector<ChunkPlace> wanted, RequestLimits limits,
                       const std::function<void(const Fetch&)>& make_request) const;

private:
  // Where the chunks were when the root was read.
  struct Placement {
    std::string body_digest;
    Contents contents;
    std::unordered_map<chunk::Digest, ChunkPlace, chunk::DigestHash> places;  // only after a move
  };

  [[nodiscard]] Placement locate(Root root) const;
  [[nodiscard]] Root reread_root(const std::string& old_body_digest, const Key& missing_pack) const;
  const Placement& follow_move(const Placement& old, const Key& missing_pack) const;
  void fetch(const Placement& placement, const PackRequest& request, const Sink& sink,
             const RoomSource& room) const;

  const Store& store_;
  const RootAddress address_;
  const std::string digest_;
  const Selection select_;
  const Placement first_;
  mutable std::mutex mutex_;
  mutable std::deque<Placement> later_;
};

}  // namespace tonnage::store
