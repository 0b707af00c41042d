#include "store/upkeep/holders.hpp"

#include <algorithm>
#include <tuple>

namespace tonnage::store::gc {
namespace {

std::uint32_t start_of_digest(const chunk::Digest& digest) {
  return load_unaligned<std::uint32_t>(digest.bytes.data());
}

}  // namespace

Holders::Holders(std::vector<PackUse*> by_merit) : by_merit_(std::move(by_merit)) {
  for (std::uint32_t rank = 0; rank < by_merit_.size(); ++rank) {
    const PackUse& pack = *by_merit_[rank];
    std::deque<Copy>& in_scope = copies_[pack.ref.scope];
    for (std::uint32_t i = 0; i < pack.table.size(); ++i) {
      if (pack.used[i]) in_scope.push_back({start_of_digest(pack.table[i].digest), rank, i});
    }
  }
  for (auto& [scope, copies] : copies_) {
    std::ranges::sort(copies, [this](const Copy& a, const Copy& b) {
      if (a.digest_start != b.digest_start) return a.digest_start < b.digest_start;
      return std::tie(digest_of(a), a.rank, a.chunk) < std::tie(digest_of(b), b.rank, b.chunk);
    });
  }
  for (const auto& [scope, copies] : copies_) {
    for (const Copy& copy : copies) {
      PackUse* pack = by_merit_[copy.rank];
      const Holder holder = of(*pack, copy.chunk);
      if (holder.pack == pack && holder.chunk == copy.chunk)
        pack->needed_bytes += pack->table[copy.chunk].footprint();
    }
  }
}

Holder Holders::of(const PackUse& pack, std::uint32_t chunk) const {
  const chunk::Digest& digest = pack.table[chunk].digest;
  const Copy* own = find_best(pack.ref.scope, digest);
  const Copy* mains = pack.ref.scope == main_scope ? nullptr : find_best(main_scope, digest);
  const Copy& best = mains != nullptr && mains->rank < own->rank ? *mains : *own;
  return {by_merit_[best.rank], best.chunk};
}

const chunk::Digest& Holders::digest_of(const Copy& copy) const {
  return by_merit_[copy.rank]->table[copy.chunk].digest;
}

const Holders::Copy* Holders::find_best(std::string_view scope, const chunk::Digest& digest) const {
  const auto in_scope = copies_.find(scope);
  if (in_scope == copies_.end()) return nullptr;
  const std::uint32_t start = start_of_digest(digest);
  const auto first = std::ranges::partition_point(in_scope->second, [&](const Copy& copy) {
    return copy.digest_start != start ? copy.digest_start < start : digest_of(copy) < digest;
  });
  return first != in_scope->second.end() && digest_of(*first) == digest ? &*first : nullptr;
}

}  // namespace tonnage::store::gc
