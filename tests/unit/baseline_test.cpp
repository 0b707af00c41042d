// Which of main's exports a new one is compared with.
#include "base/text.hpp"
#include "ledger/main_exports.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

Timestamp at_order(std::uint64_t order) {
  return Timestamp(std::chrono::hours(order));
}

// "2b!" is an export that is not good, of run 2 and commit c2, on the runner class b.
std::string baseline_among(std::string_view list, ledger::BaselineQuery query) {
  ledger::MainExports all;
  for (const std::string& text : split_list(list)) {
    ledger::MainExport& one = all.exports.emplace_back();
    one.run = text.substr(0, 1);
    one.commit = "c" + one.run;
    one.run_order = *parse_unsigned(one.run);
    one.run_began = at_order(one.run_order);
    one.runner = one.runner_family = text.substr(1, 1);
    one.rejected = text.ends_with('!');
    one.accepted_afterwards = text.ends_with('+');
  }
  query.runner = query.runner_family = "a";
  const auto [chosen, placement, later_failure] = all.choose_baseline(query);
  if (chosen == nullptr) return "none";
  const std::string caveat = placement == ledger::Placement::unknown ? ", unplaced" : ", after the base";
  return chosen->run + chosen->runner + (placement == ledger::Placement::up_to_base ? "" : caveat);
}

TEST(Baseline, IsTheNewestGoodExportFromAnyRunnerClass) {
  EXPECT_EQ(baseline_among("", {}), "none");
  EXPECT_EQ(baseline_among("1a!", {}), "none");
  EXPECT_EQ(baseline_among("1a, 2a, 3a!", {}), "2a");
  EXPECT_EQ(baseline_among("1a, 2b", {}), "2b");
  EXPECT_EQ(baseline_among("1b, 1c", {}), "1c");
}

TEST(Baseline, IsOfTheOwnClassWhereMainExportsOnSeveral) {
  EXPECT_EQ(baseline_among("1a, 1b", {}), "1a");
  EXPECT_EQ(baseline_among("1a, 1b, 2b", {}), "1a");
  EXPECT_EQ(baseline_among("1a, 1b, 2a!, 2b", {}), "1a");
  EXPECT_EQ(baseline_among("1a, 1b, 2b, 3b, 4b, 5b, 6b", {}), "6b");
}

TEST(Baseline, OfARunOnMainIsFromAnEarlierRunUnlessThatRunWasAccepted) {
  EXPECT_EQ(baseline_among("1a, 2a, 3a", {.own_order = 2}), "1a");
  EXPECT_EQ(baseline_among("1a, 2a+, 3a", {.own_order = 2}), "2a");
}

TEST(Baseline, IsAtOrBeforeThePullRequestsBase) {
  const auto with = [](const ci::Ancestry& ancestry) {
    return baseline_among("1a, 3a, 5a!, 7a", {.ancestry = ancestry});
  };
  EXPECT_EQ(with({{"c3"}}), "3a");
  EXPECT_EQ(with({{"c5"}}), "3a");
  EXPECT_EQ(with({{"c2", "c1"}, true}), "1a");
  EXPECT_EQ(with({{"c5", "c1"}, true}), "1a");
  EXPECT_EQ(with({{"c0"}, true}), "1a, after the base");
  EXPECT_EQ(with({{"c0"}, false, at_order(0) + std::chrono::minutes(1)}), "1a, after the base");
  // A shallow clone cannot place the other commits.
  EXPECT_EQ(with({{"c4"}, false, at_order(4)}), "3a");
  EXPECT_EQ(with({{"c7"}, false, at_order(4)}), "7a");
  EXPECT_EQ(with({{"c4"}}), "7a, unplaced");
}

TEST(Baseline, IsFoundByAnAbbreviatedCommit) {
  ledger::MainExports all{
      .exports = {{{.commit = "8f2d1c0"}}, {{.commit = "8f2d1c0bbbb"}}, {{.commit = "7777777"}}}};
  const auto chosen_for = [&](const std::string& base) {
    return all.choose_baseline({.ancestry = {{base}, true}}).baseline->commit;
  };
  EXPECT_EQ(chosen_for("8f2d1c0aaaa"), "8f2d1c0");
  EXPECT_EQ(chosen_for("8f2d1c0b"), "8f2d1c0bbbb");
}

}  // namespace
}  // namespace tonnage::test
