#include "os/priority.hpp"

#include <sched.h>
#include <sys/resource.h>

#include "os/machine.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

int own_niceness() {
  return ::getpriority(PRIO_PROCESS, 0);
}

// An export that started after a pull would inherit the caller's priority, and be timed with it.
TEST(Priority, OnlyTheWorkersGiveWay) {
  const int niceness = own_niceness();
  const int policy = ::sched_getscheduler(0);
  const std::size_t threads = 8 * os::core_count();
  std::vector<int> seen(threads);
  os::parallel_for_in_background(threads, threads, [&](std::size_t i) { seen[i] = own_niceness(); });
  EXPECT_THAT(seen, testing::Each(std::min(niceness + 9, 19)));
  EXPECT_EQ(own_niceness(), niceness);
  EXPECT_EQ(::sched_getscheduler(0), policy);
}

}  // namespace
}  // namespace tonnage::test
