// Frees space in all scopes of a store, beside any number of writers, readers and other collectors. It
// may be killed at any moment, and the next one finishes its work.
#pragma once

#include <string>
#include <vector>

#include "store/protocol/catalog.hpp"
#include "store/upkeep/retention.hpp"

namespace tonnage::store::gc {

struct ObjectCount {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  void add(std::uint64_t size) {
    ++count;
    bytes += size;
  }
};
TONNAGE_JSON_FIELDS(ObjectCount, count, bytes)

struct Collected {
  std::vector<StoredVersion> expired;
  std::uint64_t bytes_before = 0;
  ObjectCount unused_packs;
  ObjectCount rewritten_packs;
  ObjectCount new_packs;
  ObjectCount leftovers;
  std::vector<std::string> warnings;

  [[nodiscard]] std::uint64_t bytes_after() const {
    const std::uint64_t with_new = bytes_before + new_packs.bytes;
    return with_new - std::min(with_new, unused_packs.bytes + rewritten_packs.bytes + leftovers.bytes);
  }
  [[nodiscard]] std::uint64_t freed_bytes() const {
    return bytes_before - std::min(bytes_before, bytes_after());
  }
};

enum class Mode { collect, dry_run };

// Refuses a store that does not honour conditional writes. It migrates one of format 1. A dry run
// writes nothing.
Collected collect(Store store, const Retention& retention, Mode mode, const ProgressHandler& on_progress);

}  // namespace tonnage::store::gc
