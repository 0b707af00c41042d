#include "store/upkeep/rewrite_plan.hpp"

#include <algorithm>
#include <tuple>

#include "store/format/document.hpp"

namespace tonnage::store::gc {
namespace {

std::uint32_t start_of_digest(const chunk::Digest& digest) {
  return load_unaligned<std::uint32_t>(digest.bytes.data());
}

// A rewrite goes on below the level that starts it, which spares the next few collections another.
constexpr std::uint64_t max_waste_percent = 15;
constexpr std::uint64_t target_waste_percent = 10;

double share_of(const PackUse& pack, std::uint64_t bytes) {
  return static_cast<double>(bytes) / static_cast<double>(pack.ref.size);
}

}  // namespace

RewritePlan::RewritePlan(const Store& store, const std::vector<SurveyedRoot>& roots,
                         const std::set<Key>& damaged, const std::set<std::string>& frozen_scopes) {
  // Key order has main's roots first, so theirs are the references that count.
  std::vector<const SurveyedRoot*> committed;
  std::set<Key> forgotten;
  for (const SurveyedRoot& root : roots) {
    if (root.header.state == RootState::committed) committed.push_back(&root);
    if (!root.header.is_forgotten()) continue;
    for (const PackRef& pack : root.packs) forgotten.insert(pack.key());
  }
  read_tables(store, committed);
  for (PackUse* pack : in_order_) pack->damaged = damaged.contains(pack->ref.key());
  for (const SurveyedRoot& root : roots) {
    if (root.header.state == RootState::committed) mark_used(root);
    if (root.header.state != RootState::unknown) continue;
    for (const PackRef& pack : root.packs) immovable_.insert(pack.key());
  }
  choose_kept_copies();
  choose_packs_to_rewrite(forgotten, frozen_scopes);
}

bool RewritePlan::is_wholly_used(const Key& pack) const {
  const auto found = packs_.find(pack);
  return found != packs_.end() && found->second.used_bytes + pack_footer_size == found->second.ref.size;
}

void RewritePlan::read_tables(const Store& store, const std::vector<const SurveyedRoot*>& roots) {
  for (const SurveyedRoot* root : roots) {
    for (const PackRef& ref : root->packs) {
      if (const auto [place, is_new] = packs_.try_emplace(ref.key(), PackUse{ref}); is_new)
        in_order_.push_back(&place->second);
    }
  }
  store.in_parallel(in_order_.size(), [&](std::size_t i) {
    PackUse& pack = *in_order_[i];
    pack.table = if_readable([&] { return read_pack_table(store, pack.ref); }).value_or(PackTable());
    pack.used.resize(pack.table.size());
  });
  std::erase_if(in_order_, [](const PackUse* pack) { return pack->table.empty(); });
}

void RewritePlan::mark_used(const SurveyedRoot& root) {
  for (const ChunkRange& range : root.ranges) {
    const PackRef& ref = root.packs[range.pack];
    PackUse& pack = packs_.at(ref.key());
    if (pack.table.empty() || pack.ref != ref) continue;
    for (std::uint32_t i = range.first; i < range.end(); ++i) {
      if (!pack.used[i]) pack.used_bytes += pack.table[i].footprint();
      pack.used[i] = true;
    }
  }
}

void RewritePlan::choose_kept_copies() {
  // The kept copy is the one in the intact pack that is most in use, so that duplicates drain the emptier
  // packs.
  std::vector<PackUse*> by_preference = in_order_;
  std::ranges::stable_sort(by_preference, {}, [](const PackUse* pack) {
    return std::tuple(pack->damaged, pack->ref.scope != main_scope, -share_of(*pack, pack->used_bytes));
  });
  kept_copies_ = KeptCopies(std::move(by_preference));
}

void RewritePlan::choose_packs_to_rewrite(const std::set<Key>& forgotten,
                                          const std::set<std::string>& frozen_scopes) {
  std::uint64_t total = 0;
  std::uint64_t waste = 0;
  // The waste in packs that have to stay is no reason to rewrite the others.
  std::vector<PackUse*> by_waste = in_order_;
  std::erase_if(by_waste, [&](const PackUse* pack) {
    return frozen_scopes.contains(pack->ref.scope) || immovable_.contains(pack->ref.key());
  });
  for (const PackUse* pack : by_waste) {
    total += pack->ref.size;
    waste += pack->ref.size - pack_footer_size - pack->needed_bytes;
  }
  const bool is_wasteful = 100 * waste > max_waste_percent * total;
  std::ranges::stable_sort(by_waste, {}, [](const PackUse* pack) {
    return share_of(*pack, pack->needed_bytes + pack_footer_size);
  });
  for (PackUse* pack : by_waste) {
    const bool holds_forgotten = forgotten.contains(pack->ref.key()) && !is_wholly_used(pack->ref.key());
    const bool is_worth_it = is_wasteful && 100 * waste > target_waste_percent * total;
    pack->is_rewritten = pack->damaged ? pack->needed_bytes == 0 : holds_forgotten || is_worth_it;
    const std::uint64_t freed =
        pack->is_rewritten ? pack->ref.size - pack_footer_size - pack->needed_bytes : 0;
    waste -= freed;
    total -= freed;
  }
  std::ranges::copy_if(in_order_, std::back_inserter(rewritten_), &PackUse::is_rewritten);
}

const PackUse* RewritePlan::find_rewritten(const PackRef& ref) const {
  const auto found = packs_.find(ref.key());
  return found != packs_.end() && found->second.is_rewritten && found->second.ref == ref ? &found->second
                                                                                         : nullptr;
}

KeptCopies::KeptCopies(std::vector<PackUse*> by_preference) : by_preference_(std::move(by_preference)) {
  for (std::uint32_t rank = 0; rank < by_preference_.size(); ++rank) {
    const PackUse& pack = *by_preference_[rank];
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
      PackUse* pack = by_preference_[copy.rank];
      const KeptCopy kept = of(*pack, copy.chunk);
      if (kept.pack == pack && kept.chunk == copy.chunk)
        pack->needed_bytes += pack->table[copy.chunk].footprint();
    }
  }
}

KeptCopy KeptCopies::of(const PackUse& pack, std::uint32_t chunk) const {
  const chunk::Digest& digest = pack.table[chunk].digest;
  const Copy* own = find_best(pack.ref.scope, digest);
  const Copy* mains = pack.ref.scope == main_scope ? nullptr : find_best(main_scope, digest);
  const Copy& best = mains != nullptr && mains->rank < own->rank ? *mains : *own;
  return {by_preference_[best.rank], best.chunk};
}

const chunk::Digest& KeptCopies::digest_of(const Copy& copy) const {
  return by_preference_[copy.rank]->table[copy.chunk].digest;
}

const KeptCopies::Copy* KeptCopies::find_best(std::string_view scope, const chunk::Digest& digest) const {
  const auto in_scope = copies_.find(scope);
  if (in_scope == copies_.end()) return nullptr;
  const std::uint32_t start = start_of_digest(digest);
  const auto first = std::ranges::partition_point(in_scope->second, [&](const Copy& copy) {
    return copy.digest_start != start ? copy.digest_start < start : digest_of(copy) < digest;
  });
  return first != in_scope->second.end() && digest_of(*first) == digest ? &*first : nullptr;
}

}  // namespace tonnage::store::gc
