#include <sched.h>
#include <sys/resource.h>

#include "os/machine.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

std::pair<int, int> own_niceness_and_policy() {
  return {::getpriority(PRIO_PROCESS, 0), ::sched_getscheduler(0)};
}

// An export that started after a pull would inherit the caller's priority, and be timed with it.
TEST(Priority, OnlyTheWorkersGiveWay) {
  const auto [niceness, policy] = own_niceness_and_policy();
  const std::size_t threads = 8 * os::core_count();
  std::vector<std::pair<int, int>> seen(threads);
  os::parallel_for_in_background(threads, threads,
                                 [&](std::size_t i) { seen[i] = own_niceness_and_policy(); });
  EXPECT_THAT(seen, testing::Each(
                        std::pair(std::min(niceness + 9, 19), policy == SCHED_OTHER ? SCHED_BATCH : policy)));
  EXPECT_EQ(own_niceness_and_policy(), std::pair(niceness, policy));
}

}  // namespace
}  // namespace tonnage::test
