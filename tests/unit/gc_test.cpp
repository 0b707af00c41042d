#include <deque>

#include "memory/commands.hpp"
#include "store/format/document.hpp"
#include "store/upkeep/leftovers.hpp"
#include "store/upkeep/rewrite_plan.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

namespace gc = store::gc;

// Its few distinct digests recur, and some of them differ only in their last byte.
gc::PackUse draw_pack() {
  gc::PackUse pack{.ref = {.scope = std::array{"main", "a", "z"}[draw(0, 2)]}};
  pack.table.resize(draw(1, 12));
  for (store::StoredChunk& stored : pack.table) {
    stored.digest.bytes.front() = draw(0, 2);
    stored.digest.bytes.back() = draw(0, 3);
    stored.stored_size = draw(1, 99);
    pack.used.push_back(draw(0, 3) > 0);
  }
  return pack;
}

using CopyPlace = std::pair<const gc::PackUse*, std::uint32_t>;

std::vector<CopyPlace> used_copies(const std::vector<gc::PackUse*>& packs) {
  std::vector<CopyPlace> copies;
  for (const gc::PackUse* pack : packs) {
    for (std::uint32_t i = 0; i < pack->table.size(); ++i) {
      if (pack->used[i]) copies.emplace_back(pack, i);
    }
  }
  return copies;
}

TEST(Collector, SeesTheKeysOfAScopeThatLooksLikeAKeySegment) {
  for (const char* scope :
       {"a.aaaaaaaaaaaa-aaaaaaaaaaa", ".aaaaaaaaaaaaaaaaaaaaaaaa", "a.aaaaaaaaaaaaaaaaaaaaaaaa"})
    EXPECT_TRUE(store::keys::is_of(store::Kind::pack,
                                   store::keys::of(store::Kind::pack, scope, {std::string(32, '0')})))
        << scope;
}

TEST(Collector, KeepsTheFirstUsedCopyThatAScopeMayRead) {
  check_property(200, [] {
    std::deque<gc::PackUse> packs;
    std::vector<gc::PackUse*> by_preference(draw(1, 8));
    for (gc::PackUse*& pack : by_preference) pack = &packs.emplace_back(draw_pack());
    const gc::KeptCopies kept_copies(by_preference);

    const std::vector<CopyPlace> copies = used_copies(by_preference);
    std::map<const gc::PackUse*, std::uint64_t> needed;
    for (const CopyPlace& copy : copies) {
      const store::StoredChunk& stored = copy.first->table[copy.second];
      const CopyPlace first = *std::ranges::find_if(copies, [&](const CopyPlace& other) {
        const std::string& scope = other.first->ref.scope;
        return (scope == "main" || scope == copy.first->ref.scope) &&
               other.first->table[other.second].digest == stored.digest;
      });
      const gc::KeptCopy kept = kept_copies.of(*copy.first, copy.second);
      const bool is_first = first == CopyPlace(kept.pack, kept.chunk);
      RC_ASSERT(is_first);
      if (first == copy) needed[copy.first] += stored.footprint();
    }
    for (const gc::PackUse& pack : packs) RC_ASSERT(pack.needed_bytes == needed[&pack]);
  });
}

TEST(Collector, FollowsAHintOnlyToAKeyThatARootCouldHave) {
  const auto follow = [](const std::string& name, const std::string& id) {
    const std::string hint = store::encode_document({{"name", name}, {"root", id}});
    Bucket bucket{.objects = {{"hint", {hint}}}};
    return gc::read_root_pointer(Client(bucket).open(), {{"hint"}, {.scope = "pr-1"}});
  };
  const std::string id = store::make_root_id({});
  EXPECT_EQ(follow("m", id), "untrusted/pr-1/roots/m/" + id);
  EXPECT_FALSE(follow("", id));
  EXPECT_FALSE(follow("m", "../" + id));
}

TEST(Collector, SeesNoPackOfMainAmongTheUntrustedScopes) {
  const std::string pack = "/packs/" + std::string(32, 'a');
  EXPECT_TRUE(store::keys::is_of(store::Kind::pack, "untrusted/pr-1" + pack));
  EXPECT_FALSE(store::keys::is_of(store::Kind::pack, "untrusted/main" + pack));
}

}  // namespace
}  // namespace tonnage::test
