// Which copy of each chunk to keep.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "store/format/pack.hpp"

namespace tonnage::store::gc {

struct PackUse {
  PackRef ref;
  PackTable table;
  std::vector<bool> used;  // for each chunk, by some version
  bool damaged = false;
  std::uint64_t used_bytes = 0;
  std::uint64_t needed_bytes = 0;  // of the used chunks that this pack is the holder of
  bool is_victim = false;          // to be rewritten
};

struct Holder {
  PackUse* pack;
  std::uint32_t chunk;
};

// It has an entry for every used chunk of the store, so entries are small, and leave the digests in the
// packs' tables.
class Holders {
public:
  Holders() = default;

  // Of two copies, that in the earlier pack is kept. Adds up each pack's needed_bytes.
  explicit Holders(std::vector<PackUse*> by_merit);

  // The one copy to keep of a used chunk of `pack`: in main, or else in that pack's own scope.
  [[nodiscard]] Holder of(const PackUse& pack, std::uint32_t chunk) const;

private:
  struct Copy {
    std::uint32_t digest_start;  // settles nearly every comparison without a look at the table
    std::uint32_t rank;          // of its pack, by merit
    std::uint32_t chunk;
  };

  [[nodiscard]] const chunk::Digest& digest_of(const Copy& copy) const;
  [[nodiscard]] const Copy* find_best(std::string_view scope, const chunk::Digest& digest) const;

  std::vector<PackUse*> by_merit_;
  // By scope, and sorted by digest and then by merit. A deque grows without a second copy of itself.
  std::map<std::string, std::deque<Copy>, std::less<>> copies_;
};

}  // namespace tonnage::store::gc
