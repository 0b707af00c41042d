#include "store/upkeep/rewrite_plan.hpp"

#include <algorithm>

#include "store/format/document.hpp"

namespace tonnage::store::gc {
namespace {

// Going further than the limit asks spares the next few collections a rewrite.
constexpr std::uint64_t most_waste_percent = 15;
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
  choose_holders();
  choose_victims(forgotten, frozen_scopes);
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
    pack.table = unless_damaged([&] { return read_pack_table(store, pack.ref); }).value_or(PackTable());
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

void RewritePlan::choose_holders() {
  // A chunk is held by the sound pack that is most in use, so that duplicates drain the emptier ones.
  std::vector<PackUse*> by_merit = in_order_;
  std::ranges::stable_sort(by_merit, {}, [](const PackUse* pack) {
    return std::tuple(pack->damaged, pack->ref.scope != main_scope, -share_of(*pack, pack->used_bytes));
  });
  holders_ = Holders(std::move(by_merit));
}

void RewritePlan::choose_victims(const std::set<Key>& forgotten, const std::set<std::string>& frozen_scopes) {
  std::uint64_t total = 0;
  std::uint64_t waste = 0;
  for (const PackUse* pack : in_order_) {
    total += pack->ref.size;
    waste += pack->ref.size - pack_footer_size - pack->needed_bytes;
  }
  const bool is_wasteful = 100 * waste > most_waste_percent * total;
  std::vector<PackUse*> by_waste = in_order_;
  std::ranges::stable_sort(by_waste, {}, [](const PackUse* pack) {
    return share_of(*pack, pack->needed_bytes + pack_footer_size);
  });
  for (PackUse* pack : by_waste) {
    if (frozen_scopes.contains(pack->ref.scope) || immovable_.contains(pack->ref.key())) continue;
    const bool holds_forgotten = forgotten.contains(pack->ref.key()) && !is_wholly_used(pack->ref.key());
    const bool is_worth_it = is_wasteful && 100 * waste > target_waste_percent * total;
    pack->is_victim = pack->damaged ? pack->needed_bytes == 0 : holds_forgotten || is_worth_it;
    const std::uint64_t freed = pack->is_victim ? pack->ref.size - pack_footer_size - pack->needed_bytes : 0;
    waste -= freed;
    total -= freed;
  }
  std::ranges::copy_if(in_order_, std::back_inserter(victims_), &PackUse::is_victim);
}

const PackUse* RewritePlan::find_victim(const PackRef& ref) const {
  const auto found = packs_.find(ref.key());
  return found != packs_.end() && found->second.is_victim && found->second.ref == ref ? &found->second
                                                                                      : nullptr;
}

}  // namespace tonnage::store::gc
