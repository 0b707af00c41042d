// Chooses the packs that are worth rewriting, because so much of them is dead or stored elsewhere too.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "store/format/pack.hpp"
#include "store/protocol/inventory.hpp"

namespace tonnage::store::gc {

struct PackUse {
  PackRef ref;
  PackTable table;
  std::vector<bool> used;  // for each chunk, by some version
  bool damaged = false;
  std::uint64_t used_bytes = 0;
  std::uint64_t needed_bytes = 0;  // of the used chunks whose kept copy is here
  bool is_rewritten = false;
};

struct KeptCopy {
  PackUse* pack;
  std::uint32_t chunk;
};

// Says which copy of each chunk to keep. It has an entry for every used chunk of the store, so its entries
// are small, and leave the digests in the packs' tables.
class KeptCopies {
public:
  KeptCopies() = default;

  // Of two copies, that in the earlier pack is kept. Adds up each pack's needed_bytes.
  explicit KeptCopies(std::vector<PackUse*> by_preference);

  // The one copy to keep of a used chunk of `pack`: in main, or else in that pack's own scope.
  [[nodiscard]] KeptCopy of(const PackUse& pack, std::uint32_t chunk) const;

private:
  struct Copy {
    std::uint32_t digest_start;  // settles nearly every comparison without a look at the table
    std::uint32_t rank;          // of its pack, by preference
    std::uint32_t chunk;
  };

  [[nodiscard]] const chunk::Digest& digest_of(const Copy& copy) const;
  [[nodiscard]] const Copy* find_best(std::string_view scope, const chunk::Digest& digest) const;

  std::vector<PackUse*> by_preference_;
  // Each scope's copies are sorted by digest and then by rank. A deque grows without a second copy of itself.
  std::map<std::string, std::deque<Copy>, std::less<>> copies_;
};

class RewritePlan {
public:
  // If dead and duplicate chunks are over 15% of the committed roots' packs, the plan picks packs to rewrite
  // until they would be 10%. It also picks a damaged pack whose chunks are all kept elsewhere, and any pack
  // of a forgotten version that has a dead chunk. Packs that cannot be read, and those of `frozen_scopes`,
  // stay.
  RewritePlan(const Store& store, const std::vector<SurveyedRoot>& roots, const std::set<Key>& damaged,
              const std::set<std::string>& frozen_scopes);

  // Whether committed versions use every chunk of the pack.
  [[nodiscard]] bool is_wholly_used(const Key& pack) const;

  // The packs to rewrite, with those of one version together and in file order, and the latest version's
  // first.
  [[nodiscard]] const std::vector<PackUse*>& rewritten() const { return rewritten_; }

  // Null unless the pack is to be rewritten and the reference is the true one, since an untrusted root may
  // say anything.
  [[nodiscard]] const PackUse* find_rewritten(const PackRef& ref) const;

  [[nodiscard]] const KeptCopies& kept_copies() const { return kept_copies_; }

private:
  void read_tables(const Store& store, const std::vector<const SurveyedRoot*>& roots);
  void mark_used(const SurveyedRoot& root);
  void choose_kept_copies();
  void choose_packs_to_rewrite(const std::set<Key>& forgotten, const std::set<std::string>& frozen_scopes);

  std::map<Key, PackUse> packs_;
  std::set<Key> immovable_;  // the packs of unsupported roots
  KeptCopies kept_copies_;
  std::vector<PackUse*> in_order_;
  std::vector<PackUse*> rewritten_;
};

}  // namespace tonnage::store::gc
