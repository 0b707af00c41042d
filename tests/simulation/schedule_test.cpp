// TONNAGE_SCHEDULES says how many schedules to run, and TONNAGE_FIRST_SEED from where.
#include "schedule.hpp"

#include <cstdlib>
#include <map>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace tonnage::test {
namespace {

std::uint64_t setting(const char* variable, std::uint64_t fallback) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : fallback;
}

TEST(Schedules, LoseNothing) {
  constexpr std::uint64_t quick_count = 600;
  const std::uint64_t count = setting("TONNAGE_SCHEDULES", quick_count);
  const std::uint64_t first = setting("TONNAGE_FIRST_SEED", 0);
  std::map<Event, std::uint64_t> schedules_with;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const Outcome outcome = run_schedule(seed);
    ASSERT_TRUE(outcome.violations.empty())
        << fmt::format("{}seed {}: {}", outcome.trace, seed, fmt::join(outcome.violations, "\n"));
    for (const Event event : outcome.events) ++schedules_with[event];
  }

  fmt::print("of {} schedules,\n", count);
  for (const auto& [event, description] : std::map<Event, std::string>{
           {Event::crash, "a crash"},
           {Event::lost_reply, "a lost reply"},
           {Event::late_write, "a late write"},
           {Event::expiry, "an expired version"},
           {Event::rewrite, "a rewritten pack"},
           {Event::tag, "a tagged version"},
           {Event::second_commit, "a push that needed another root"},
           {Event::pull_followed_move, "a pull that missed a pack and followed the move"},
       }) {
    fmt::print("{:>8} had {}\n", schedules_with[event], description);
    EXPECT_TRUE(schedules_with[event] > 0 || count < quick_count) << "no schedule had " << description;
  }
}

}  // namespace
}  // namespace tonnage::test
