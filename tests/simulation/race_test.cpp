// Races too narrow for a quick run of random schedules to meet, each staged exactly.
#include <gtest/gtest.h>

#include "memory/commands.hpp"

namespace tonnage::test {
namespace {

const Version older{.scope = "main", .name = "a", .run = 1, .files = 0b01};
const Version newer{.scope = "main", .name = "a", .run = 2, .files = 0b10};

TEST(Races, ATombstoneIsNotAsOldAsTheRootThatWasListedInItsPlace) {
  Bucket bucket{.swaps_removed_keys = true};
  Client(bucket).push(older);
  Client(bucket).push(newer);
  bucket.age_by(std::chrono::days(30));

  const auto forget = [&] { Client(bucket).forget(older); };
  const auto collect = [&] { Client(bucket, before(1, Verb::get, "main/roots/", forget)).collect(); };
  EXPECT_FALSE(Client(bucket, before(1, Verb::put_if, "main/roots/", collect)).pin(older));
  EXPECT_EQ(Client(bucket).pull(older), Pulled::not_found);

  bucket.age_by(std::chrono::days(8));
  Client(bucket).collect();
  EXPECT_EQ(bucket.count("main/roots/"), 1);
}

TEST(Races, AnEmptiedListIsNotAsOldAsTheProposalThatWasListedInItsPlace) {
  Bucket bucket{.swaps_removed_keys = true};
  Client(bucket).push(older);
  Client(bucket).push(newer);
  const auto die = [] { throw Crashed(); };
  EXPECT_THROW(Client(bucket, before(2, Verb::put_if, "gc/", die)).collect(1), Crashed);
  bucket.age_by(std::chrono::days(30));

  Client(bucket, before(1, Verb::get, "gc/", [&] { Client(bucket).collect(); })).collect();
  EXPECT_EQ(bucket.count("gc/"), 1);

  bucket.age_by(std::chrono::days(8));
  Client(bucket).collect();
  EXPECT_EQ(bucket.count("gc/"), 0);
}

TEST(Races, ForgetSparesAVersionThatBecomesMainsOnlyOneMeanwhile) {
  Bucket bucket;
  Client(bucket).push(older);
  const Key key = bucket.objects.lower_bound("main/roots/")->first;
  const Bucket::Object committed = bucket.objects.at(key);

  // Hidden from the search for the latest, as while it was pending, and there when it is to be dropped.
  const Network network = [&, listings = std::make_shared<int>(0)](const Request& request) {
    if (request.verb == Verb::list && ++*listings == 2) bucket.objects.erase(key);
    if (request.verb == Verb::get && request.key == key) bucket.objects.try_emplace(key, committed);
    return Fate::answered;
  };
  Client(bucket, network).forget(older);
  bucket.objects.try_emplace(key, committed);
  EXPECT_EQ(Client(bucket).pull(older), Pulled::whole);
}

TEST(Races, AVersionThatIsForgottenDuringARewriteLeavesNoCopy) {
  Bucket bucket;
  const Version secret{.scope = "main", .name = "a", .run = 2, .files = 0b0011};
  const Version latest{.scope = "main", .name = "a", .run = 3, .files = 0b0001};
  Client(bucket).push({.scope = "main", .name = "a", .run = 1, .files = 0b1111});
  Client(bucket).push(secret);
  Client(bucket).push(latest);
  Client(bucket, before(1, Verb::put, "main/packs/", [&] { Client(bucket).forget(secret); })).collect(2);
  // Only the tombstone can tell the collector that the waste in the new pack is a forgotten file.
  const Key tombstone = std::next(bucket.objects.lower_bound("main/roots/"))->first;
  const Key copy = bucket.objects.lower_bound("main/packs/")->first;
  const store::Root root = store::parse_root("main", tombstone, {bucket.objects.at(tombstone).contents});
  EXPECT_EQ(bucket.count("main/packs/"), 1);
  EXPECT_EQ(std::ranges::count(root.tree.packs, copy, &store::PackRef::key), 1);
  EXPECT_EQ(Client(bucket).pull(latest), Pulled::whole);
}

}  // namespace
}  // namespace tonnage::test
