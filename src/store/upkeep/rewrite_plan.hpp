// Chooses the packs that are worth rewriting, because so much of them is dead or stored elsewhere too.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "store/protocol/inventory.hpp"
#include "store/upkeep/holders.hpp"

namespace tonnage::store::gc {

class RewritePlan {
public:
  // Picks victims if dead and duplicate chunks are over 15% of the committed roots' packs, until they
  // would be 10%. It also picks a damaged pack when all that it holds is held elsewhere, and any pack of a
  // forgotten version that has a dead chunk. Packs that cannot be read, and those of `frozen_scopes`, stay.
  RewritePlan(const Store& store, const std::vector<SurveyedRoot>& roots, const std::set<Key>& damaged,
              const std::set<std::string>& frozen_scopes);

  // Whether committed versions use every chunk of the pack.
  [[nodiscard]] bool is_wholly_used(const Key& pack) const;

  // With those of a version together and in file order, the latest version first.
  [[nodiscard]] const std::vector<PackUse*>& victims() const { return victims_; }

  // Null unless the reference is to a victim, and is the true one: an untrusted root may say anything.
  [[nodiscard]] const PackUse* find_victim(const PackRef& ref) const;

  [[nodiscard]] const Holders& holders() const { return holders_; }

private:
  void read_tables(const Store& store, const std::vector<const SurveyedRoot*>& roots);
  void mark_used(const SurveyedRoot& root);
  void choose_holders();
  void choose_victims(const std::set<Key>& forgotten, const std::set<std::string>& frozen_scopes);

  std::map<Key, PackUse> packs_;
  std::set<Key> immovable_;  // the packs of unsupported roots
  Holders holders_;
  std::vector<PackUse*> in_order_;
  std::vector<PackUse*> victims_;
};

}  // namespace tonnage::store::gc
