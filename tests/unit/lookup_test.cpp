// Finding a version in a store: through heads, digest pointers and tags, and across a migration.
#include "memory/commands.hpp"
#include "store/format/document.hpp"
#include "store/protocol/heads.hpp"
#include "store/protocol/tags.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

Fate refuse_listings(const Request& request) {
  if (request.verb == Verb::list) throw std::logic_error("it listed " + request.key);
  return Fate::answered;
}

store::RootList head_of(const Bucket& bucket) {
  return store::parse_document<store::RootList>("the head", {bucket.objects.at("main/heads/a").contents});
}

std::string run_with_digest(const Client& client, const std::string& digits) {
  const auto version = store::find_by_digest(client.open(), "a", digits, {"main"}).version;
  return version ? version->header.provenance.run : "none";
}

TEST(Lookups, ANameATagAndADigestNeedNoListing) {
  Bucket bucket;
  const std::string digest = Client(bucket).push({"main", "a", 1, 0b01}).tree.content_digest().hex();
  Client(bucket).tag({"main", "a", 1}, "v1");
  // The first version falls out of the head.
  for (unsigned run = 2; run <= store::max_roots_in_head + 10; ++run)
    Client(bucket).push({"main", "a", run, 0b10, run != store::max_roots_in_head + 10});
  EXPECT_EQ(head_of(bucket).roots.size(), store::max_roots_in_head);

  const Client reader(bucket, refuse_listings);
  EXPECT_EQ(reader.newest_good_run("main", "a"), store::max_roots_in_head + 9);
  EXPECT_EQ(reader.tagged_run("main", "a", "v1"), 1);
  EXPECT_EQ(run_with_digest(reader, digest), "1");
  EXPECT_EQ(run_with_digest(reader, digest.substr(0, 12)), "1");
  EXPECT_EQ(reader.pull({"main", "a", 50, 0b10}), Pulled::whole);
  EXPECT_EQ(Client(bucket).pull({"main", "a", 2, 0b10}), Pulled::whole);
  EXPECT_EQ(run_with_digest(Client(bucket), digest.substr(0, 12) + (digest[12] == '0' ? "1" : "0")), "none");
}

TEST(Lookups, ARerunOfARunThatLeftTheHeadDoesNotHideTheRunsBetween) {
  Bucket bucket;
  for (unsigned run = 1; run <= store::max_roots_in_head + 2; ++run)
    Client(bucket).push({"main", "a", run, 0b1, run <= 2});
  Client(bucket).push({"main", "a", 1, 0b1});
  EXPECT_EQ(Client(bucket).newest_good_run("main", "a"), 2);
}

TEST(Lookups, AHeadIsCutBetweenRuns) {
  std::vector<std::string> ids = {store::make_root_id({.run = "new", .run_order = 2})};
  for (std::size_t i = 0; i <= store::max_roots_in_head; ++i)
    ids.push_back(store::make_root_id({.run = "old", .run_order = 1}));
  EXPECT_THAT(store::make_head(ids).roots, testing::ElementsAre(ids[0]));
}

TEST(Lookups, ALostOrDamagedHeadCostsOnlyAListing) {
  for (const bool is_lost : {true, false}) {
    Bucket bucket;
    Client(bucket).push({"main", "a", 2, 0b1});
    bucket.objects.at("main/heads/a").contents += "x";
    bucket.objects.at("main/heads/a").contents[3] ^= 1;
    if (is_lost) bucket.objects.erase("main/heads/a");
    EXPECT_EQ(Client(bucket).newest_good_run("main", "a"), 2);
    Client(bucket).push({"main", "a", 1, 0b1});
    EXPECT_EQ(Client(bucket, refuse_listings).newest_good_run("main", "a"), 2);
  }
}

TEST(Lookups, AStoreThatIgnoresConditionsGetsNoHeads) {
  Bucket bucket{.ignores_conditions = true};
  Client(bucket).push({"main", "a", 1, 0b1});
  EXPECT_EQ(bucket.count("main/heads/"), 0);
  EXPECT_EQ(Client(bucket).newest_good_run("main", "a"), 1);
}

TEST(Lookups, ADigestFollowsTheVersionThatRemains) {
  Bucket bucket;
  const std::string digest = Client(bucket).push({"main", "a", 1, 0b01}).tree.content_digest().hex();
  Client(bucket).push({"main", "a", 2, 0b01});
  Client(bucket).push({"main", "a", 3, 0b10});
  Client(bucket).forget({"main", "a", 2});
  EXPECT_EQ(run_with_digest(Client(bucket), digest), "1");
  Client(bucket).collect();
  EXPECT_EQ(run_with_digest(Client(bucket, refuse_listings), digest), "1");
  Client(bucket).collect(1);
  EXPECT_EQ(run_with_digest(Client(bucket), digest), "none");
  EXPECT_EQ(bucket.count("main/digests/"), 1);
  EXPECT_EQ(head_of(bucket).roots.size(), 1);
}

TEST(Lookups, AScopeWhoseVersionsAreGoneKeepsNoHead) {
  Bucket bucket;
  Client(bucket).push({"pr-1", "a", 1, 0b1});
  Client(bucket).forget({"pr-1", "a", 1});
  Client(bucket).collect();
  EXPECT_EQ(bucket.count("untrusted/"), 0);
}

TEST(Lookups, AnUntrustedHeadCannotKeepTheCollectorBusy) {
  Bucket bucket;
  Client(bucket).push({"pr-1", "a", 1, 0b1});
  bucket.objects.at("untrusted/pr-1/heads/a").contents =
      store::encode_document(store::RootList{std::vector<std::string>(10'000, "0")});
  int requests = 0;
  Client(bucket, [&](const Request&) { return ++requests, Fate::answered; }).collect();
  EXPECT_LT(requests, 200);
  EXPECT_EQ(Client(bucket, refuse_listings).newest_good_run("pr-1", "a"), 1);
}

TEST(Tags, OfTwoThatRaceOneWinsAndTheOtherProtectsNothing) {
  Bucket bucket;
  for (unsigned run = 1; run <= 3; ++run) Client(bucket).push({"main", "a", run, 1U << run});
  const Client loser(bucket, before(1, Verb::put_if, "main/tags/", [&] {
                       Client(bucket).tag({"main", "a", 2}, "v1");
                     }));
  EXPECT_THAT(
      [&] {
        loser.tag({"main", "a", 1}, "v1");
      },
      throws(ErrorKind::failed, "already names 'a' of run 2"));
  Client(bucket).collect(1);
  EXPECT_EQ(Client(bucket).tagged_run("main", "a", "v1"), 2);
  EXPECT_EQ(Client(bucket).pull({"main", "a", 1}), Pulled::not_found);
}

TEST(Tags, AMoveAndAMoveBackThatRaceLeaveTheTaggedVersionProtected) {
  Bucket bucket;
  for (unsigned run = 1; run <= 3; ++run) Client(bucket).push({"main", "a", run, 1U << run});
  Client(bucket).tag({"main", "a", 1}, "v1");
  // The second swap of a root is the one that releases the old version.
  Client(bucket, before(2, Verb::put_if, "main/roots/",
                        [&] {
                          Client(bucket).tag({"main", "a", 1}, "v1", true);
                        }))
      .tag({"main", "a", 2}, "v1", true);
  Client(bucket).collect(1);
  EXPECT_EQ(Client(bucket).tagged_run("main", "a", "v1"), 1);
  EXPECT_EQ(Client(bucket).pull({"main", "a", 2}), Pulled::not_found);
}

TEST(Migration, MayCrashAtAnyRequest) {
  for (int requests = 0;; ++requests) {
    Bucket bucket;
    Client(bucket).push({"main", "a", 1, 0b01});
    Client(bucket).push({"main", "b", 2, 0b11});
    make_format_1(bucket);
    const auto untouched = bucket.objects;
    int left = requests;
    try {
      store::Store store =
          Client(bucket, [&](const Request&) { return left-- > 0 ? Fate::answered : Fate::crash; }).open();
      store::prepare_for_writing(store);
    } catch (const Crashed&) {
      ASSERT_LT(requests, 100);
    }
    EXPECT_EQ(Client(bucket).newest_good_run("main", "a"), 1);
    EXPECT_EQ(Client(bucket).pull({"main", "b", 2, 0b11}), Pulled::whole);
    for (const auto& [key, object] : untouched)
      EXPECT_TRUE(key == "tonnage.json" || bucket.objects.at(key).contents == object.contents) << key;
    if (left < 0) Client(bucket).push({"main", "a", 3, 0b01});
    EXPECT_FALSE(Client(bucket).open().is_migrating());
    EXPECT_EQ(Client(bucket, refuse_listings).newest_good_run("main", "b"), 2);
    if (left >= 0) return;
  }
}

TEST(Migration, IsLeftToMainAndTheCollector) {
  Bucket bucket;
  Client(bucket).push({"main", "a", 1, 0b01});
  make_format_1(bucket);
  Client(bucket).push({"pr-1", "a", 2, 0b11});
  EXPECT_EQ(Client(bucket).open().format(), 1);
  EXPECT_EQ(Client(bucket).newest_good_run("pr-1", "a"), 2);
  Client(bucket).collect();
  EXPECT_EQ(Client(bucket, refuse_listings).newest_good_run("pr-1", "a"), 2);
}

TEST(Migration, LeavesAQuickSearchAbleToFindAVersionThatHasNoHead) {
  Bucket bucket;
  Client(bucket).push({"pr-1", "a@2", 1, 0b01});
  make_format_1(bucket);
  Client(bucket).push({"main", "a", 2, 0b10});
  ASSERT_EQ(bucket.count("untrusted/pr-1/heads/"), 0);
  EXPECT_TRUE(
      store::find_version(Client(bucket).open("pr-1"), "a@2", {}, {}, store::Search::quick).has_run());
}

TEST(Migration, IsNoticedByAWriterOfAnotherScopeThatBeganBeforeIt) {
  Bucket bucket;
  Client(bucket).push({"pr-1", "a", 1, 0b01});
  make_format_1(bucket);
  Client(bucket, before(1, Verb::put_if, "untrusted/pr-1/roots/", [&] { Client(bucket).collect(); }))
      .push({"pr-1", "a", 2, 0b10});
  EXPECT_EQ(Client(bucket, refuse_listings).newest_good_run("pr-1", "a"), 2);
}

TEST(Migration, LosesNothingOfAWriterThatKnowsNoHeads) {
  Bucket bucket;
  Client(bucket).push({"main", "a", 1, 0b01});
  const Bucket::Object old_head = bucket.objects.at("main/heads/a");
  Client(bucket).push({"main", "a", 2, 0b10});
  bucket.objects.at("main/heads/a") = old_head;
  EXPECT_EQ(Client(bucket).pull({"main", "a", 2, 0b10}), Pulled::whole);
  Client(bucket).collect(1);
  EXPECT_EQ(Client(bucket, refuse_listings).newest_good_run("main", "a"), 2);
}

}  // namespace
}  // namespace tonnage::test
