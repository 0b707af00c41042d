#include "os/priority.hpp"

#include <cmath>

#include <sched.h>
#include <unistd.h>

#include "base/thread_pool.hpp"
#include "os/machine.hpp"

namespace tonnage::os {
namespace {

// On Linux both settings are the calling thread's own. A refusal costs only speed.
void give_way(double threads_per_core) {
  constexpr double weight_per_nice_step = 1.25;
  const sched_param no_parameters{};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &no_parameters);
  std::ignore = ::nice(static_cast<int>(std::log(threads_per_core) / std::log(weight_per_nice_step)));
}

}  // namespace

void parallel_for_in_background(std::size_t count, std::size_t max_threads,
                                const std::function<void(std::size_t)>& body) {
  const std::size_t threads = std::min(count, max_threads);
  if (threads <= core_count()) return parallel_for(count, threads, body);
  // The work gets a new thread, because taking a priority back needs privileges.
  const std::thread::id caller = std::this_thread::get_id();
  ThreadPool background(1);
  const auto work = [&] {
    if (std::this_thread::get_id() != caller)
      give_way(static_cast<double>(threads) / static_cast<double>(core_count()));
    parallel_for(count, threads, body);
  };
  background.submit(work).get();
}

}  // namespace tonnage::os
