// One seeded story: a store with some history, then writers, collectors and readers all at once on a bad
// network, and then the question of whether every promise was kept.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace tonnage::test {

enum class Event { crash, lost_reply, late_write, expiry, rewrite, second_commit, tag, pull_followed_move };

struct Outcome {
  std::vector<std::string> violations;
  std::set<Event> events;  // that really happened
  std::string trace;       // a line for each request
};

// With an odd seed, the store is one on which a swap of a removed key succeeds.
Outcome run_schedule(std::uint64_t seed);

}  // namespace tonnage::test
