// Copies and promotions, with another command run before each of their requests in turn.
#include <gtest/gtest.h>

#include "memory/commands.hpp"

namespace tonnage::test {
namespace {

const Version older{.scope = "main", .name = "a", .run = 1, .files = 0b00111};
const Version newer{.scope = "main", .name = "a", .run = 2, .files = 0b00001};
const Version proposal{.scope = "pr-1", .name = "a", .run = 3, .files = 0b01110};
const Version rival{.scope = "pr-2", .name = "a", .run = 4, .files = 0b10001};

Version in_main(Version version) {
  version.scope = "main";
  return version;
}

Bucket bucket_with(std::initializer_list<Version> versions) {
  Bucket bucket;
  for (const Version& version : versions) Client(bucket).push(version);
  return bucket;
}

// Calls `stage` with a network that runs an interruption before its first request, then with one that does so
// before its second, and so on until a command ends uninterrupted.
using Interrupter = std::function<Network(const std::function<void()>&)>;
void at_every_request(const std::function<void(const Interrupter&)>& stage) {
  int nth = 1;
  for (bool was_reached = true; was_reached; ++nth) {
    SCOPED_TRACE(nth);
    was_reached = false;
    int count = 0;
    stage([&](const std::function<void()>& interruption) -> Network {
      return [&, interruption](const Request& /*request*/) {
        if (++count != nth) return Fate::answered;
        was_reached = true;
        interruption();
        return Fate::answered;
      };
    });
  }
  EXPECT_GT(nth, 10);
}

TEST(Promotion, NeverNamesAVersionThatACollectorHasTaken) {
  at_every_request([](const Interrupter& interrupted_by) {
    Bucket bucket = bucket_with({older, newer, proposal});
    const bool is_tagged =
        Client(bucket, interrupted_by([&] { Client(bucket).collect(0); })).promote(proposal, "v1");
    Client(bucket).collect(0);
    EXPECT_EQ(Client(bucket).tagged_run("main", "a", "v1"), is_tagged ? 3 : 0);
    EXPECT_EQ(Client(bucket).pull(in_main(proposal)), is_tagged ? Pulled::whole : Pulled::not_found);
    EXPECT_EQ(Client(bucket).newest_good_run("main", "a"), 2);
  });
}

TEST(Promotion, HasOneWinnerAndLeavesNothingOfTheLoser) {
  at_every_request([](const Interrupter& interrupted_by) {
    Bucket bucket = bucket_with({older, proposal, rival});
    std::vector<unsigned> winners;
    const auto race = [&](const Client& client, const Version& version) {
      best_effort([&] {
        if (client.promote(version, "v1")) winners.push_back(version.run);
      });
    };
    race(Client(bucket, interrupted_by([&] { race(Client(bucket), rival); })), proposal);
    ASSERT_EQ(winners, std::vector{Client(bucket).tagged_run("main", "a", "v1")});
    for (const Version& version : {proposal, rival})
      EXPECT_EQ(Client(bucket).pull(in_main(version)),
                winners[0] == version.run ? Pulled::whole : Pulled::not_found);
  });
}

TEST(Promotion, IsFinishedByRepeatingItAfterACrash) {
  at_every_request([](const Interrupter& interrupted_by) {
    Bucket bucket = bucket_with({older, proposal});
    try {
      Client(bucket, interrupted_by([] { throw Crashed(); })).promote(proposal, "v1");
    } catch (const Crashed&) {
      EXPECT_EQ(Client(bucket).newest_good_run("main", "a"), 1);
    }
    ASSERT_TRUE(Client(bucket).promote(proposal, "v1"));
    Client(bucket).collect(0);
    EXPECT_EQ(Client(bucket).pull(in_main(proposal)), Pulled::whole);
    EXPECT_EQ(bucket.count("main/roots/"), 2);
  });
}

TEST(Promotion, GivesMainNoLatestVersionWhenItIsInterrupted) {
  at_every_request([](const Interrupter& interrupted_by) {
    Bucket bucket = bucket_with({proposal});
    try {
      Client(bucket, interrupted_by([] { throw Interrupted{2}; })).promote(proposal, "v1");
    } catch (const Interrupted&) {
      EXPECT_EQ(Client(bucket).newest_good_run("main", "a"), 0);
    }
    store::remove_tag(Client(bucket).open(), {"a", "v1"});
    Client(bucket).collect(0);
    EXPECT_EQ(bucket.count("main/roots/"), 0);
  });
}

TEST(Copy, KeepsATaggedVersionBesideTheTargetsCollector) {
  Bucket source = bucket_with({older, newer});
  Client(source).tag(older, "v1");
  at_every_request([&](const Interrupter& interrupted_by) {
    Bucket target = bucket_with({{.scope = "main", .name = "a", .run = 5, .files = 0b11111},
                                 {.scope = "main", .name = "a", .run = 6, .files = 0b10000}});
    Client(source).copy_to(Client(target, interrupted_by([&] { Client(target).collect(1); })));
    Client(target).collect(1);
    EXPECT_EQ(Client(target).tagged_run("main", "a", "v1"), 1);
    EXPECT_EQ(Client(target).pull(older), Pulled::whole);
    EXPECT_EQ(Client(target).newest_good_run("main", "a"), 6);
  });
}

TEST(Copy, FollowsTheSourcesCollector) {
  at_every_request([](const Interrupter& interrupted_by) {
    Bucket source = bucket_with({older, newer, {.scope = "main", .name = "a", .run = 3, .files = 0b10001}});
    Bucket target;
    const store::Copied copied =
        Client(source, interrupted_by([&] { Client(source).collect(2); })).copy_to(Client(target));
    EXPECT_GE(copied.versions.size(), 2);
    EXPECT_EQ(Client(target).pull(newer), Pulled::whole);
    EXPECT_EQ(Client(target).pull(older), copied.versions.size() == 3 ? Pulled::whole : Pulled::not_found);
  });
}

}  // namespace
}  // namespace tonnage::test
