// Which versions a collection expires.
#include "base/text.hpp"
#include "memory/commands.hpp"
#include "store/format/document.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

using std::chrono::days;

// The scope has runs 1 to 4 of one name, which are 40, 30, 20 and 10 days old. Returns those that expire.
std::string expired_runs(const std::string& scope, const store::gc::Retention& retention,
                         const std::function<void(const Client&)>& prepare = nullptr,
                         unsigned first_bad_run = 5) {
  Bucket bucket;
  for (unsigned run = 1; run <= 4; ++run) {
    Client(bucket).push({scope, "a", run, 0b1, run < first_bad_run});
    if (run == 1 && prepare) prepare(Client(bucket));
    bucket.age_by(days(10));
  }
  std::set<std::string> runs;
  for (const store::StoredVersion& version :
       collect(Client(bucket).open(), retention, store::gc::Mode::dry_run, [](auto...) {}).expired)
    runs.insert(version.header.provenance.run);
  return join({runs.begin(), runs.end()}, "");
}

TEST(Retention, KeepsWhatEitherRuleKeeps) {
  EXPECT_EQ(expired_runs("main", {}), "");
  EXPECT_EQ(expired_runs("main", {.age = days(25)}), "12");
  EXPECT_EQ(expired_runs("main", {.last = 3}), "1");
  EXPECT_EQ(expired_runs("main", {.age = days(35), .last = 1}), "1");
  EXPECT_EQ(expired_runs("main", {.age = days(5), .last = 2}), "12");
}

TEST(Retention, AlwaysKeepsMainsLatestAndNewestGoodVersions) {
  EXPECT_EQ(expired_runs("main", {.age = days(1)}), "123");
  EXPECT_EQ(expired_runs("main", {.age = days(1)}, nullptr, 3), "13");
  EXPECT_EQ(expired_runs("ci", {.age = days(1)}), "1234");
}

TEST(Retention, KeepsPinnedAndTaggedVersions) {
  EXPECT_EQ(expired_runs("pr-1", {.last = 0},
                         [](const Client& client) {
                           ASSERT_TRUE(client.pin({"pr-1", "a", 1}));
                         }),
            "234");
  EXPECT_EQ(expired_runs("pr-1", {.last = 0},
                         [](const Client& client) {
                           client.tag({"pr-1", "a", 1}, "v1");
                         }),
            "234");
}

TEST(Retention, ImpliesAWeekOnlyForPullRequestsAndMergeQueues) {
  for (const char* scope : {"pr-7", "event-merge_group", "branch-gh-readonly-queue/main/pr-7"}) {
    EXPECT_EQ(expired_runs(scope, {.age = days(365)}), "1234") << scope;
    EXPECT_EQ(expired_runs(scope, {}), "") << scope;
  }
  for (const char* scope : {"ci", "branch-release", "pr-tools"}) {
    EXPECT_EQ(expired_runs(scope, {.age = days(365)}), "") << scope;
    EXPECT_EQ(expired_runs(scope, {.untrusted_age = days(25)}), "12") << scope;
  }
  for (const char* scope : {"main", "local", "tag-v1"})
    EXPECT_EQ(expired_runs(scope, {.untrusted_age = days(1)}), "") << scope;
}

}  // namespace
}  // namespace tonnage::test
