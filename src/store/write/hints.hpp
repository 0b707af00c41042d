// Clues to what is already stored, for a machine that has no state. Losing one costs bytes, never
// correctness, so a damaged one reads as absent and a failed write is ignored.
#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "store/format/document.hpp"
#include "store/format/root.hpp"

namespace tonnage::store {

// The chunks with the lowest digests, so that two samples of like data are alike. Tiny chunks come last:
// they tend to be headers, which change when the weights do not.
class ChunkSample {
public:
  explicit ChunkSample(std::size_t size) : size_(size) {}

  void offer(const chunk::Digest& digest, std::uint64_t chunk_size);
  [[nodiscard]] std::vector<chunk::Digest> digests() const;

private:
  std::size_t size_;
  std::set<std::pair<bool, chunk::Digest>> lowest_;
};

// Where a sampled chunk was last stored.
struct ChunkHint {
  RootAddress root;
  std::string pack;
};

// Looks in each readable scope. Any but main usually has few hints, so one listing of them replaces a request
// for each chunk. Safe to call from many threads.
class HintReader {
public:
  explicit HintReader(const Store& store) : store_(store) {}

  std::optional<ChunkHint> read(const chunk::Digest& digest);

private:
  bool own_scope_may_hold(const Key& key);

  const Store& store_;
  std::mutex mutex_;
  std::optional<Stopwatch> since_listed_;
  std::vector<Key> listed_;
};

void write_chunk_hint(const Store& store, const chunk::Digest& digest, const ChunkHint& hint);

// The packs that an unfinished push of `name` has uploaded, so that the next one need not.
std::vector<PackRef> read_checkpoint(const Store& store, const std::string& name);
void write_checkpoint(const Store& store, const std::string& name, const std::vector<PackRef>& packs);
void remove_checkpoint(const Store& store, const std::string& name);

// Tells later writers in this scope to upload a damaged or missing pack's chunks afresh, and to mend the
// versions that use it. A pack's bytes are checked only by those who read them.
void note_damaged_pack(const Store& store, const Key& pack);

void remove_damage_note(const Store& store, const std::string& pack_id);

// The ids that the scopes other than main have noted, as far as they may be listed. They prove nothing.
std::set<std::string> list_untrusted_damage_notes(const Store& store);

// The ids of the packs noted in the readable scopes.
std::set<std::string> read_damage_notes(const Store& store);

}  // namespace tonnage::store
