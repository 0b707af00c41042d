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

// A writer samples one chunk in about this many bytes.
inline constexpr std::uint64_t bytes_per_sample = 32 * mib;

// One hit finds a whole artifact, so its start is sampled more.
inline constexpr std::size_t first_batch_samples = 8;

// Where a sampled chunk was last stored.
struct ChunkHint {
  RootAddress root;
  std::string pack;
};

// Looks for a hint in each readable scope. A scope other than main usually has few hints, so one listing of
// them replaces a request for each chunk. Safe to call from many threads.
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

}  // namespace tonnage::store
