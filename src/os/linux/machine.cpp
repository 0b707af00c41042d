#include "os/machine.hpp"

#include <cmath>

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "os/environment.hpp"
#include "os/linux/proc.hpp"

namespace tonnage::os {
namespace {

std::string read_cgroup_file(std::string_view name) {
  const std::string membership = read_kernel_file("/proc/self/cgroup");
  return read_kernel_file(fmt::format("/sys/fs/cgroup{}/{}", labelled_value(membership, "0::"), name));
}

std::size_t measure_cores() {
  cpu_set_t allowed;
  const bool known = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const std::uint64_t cores = known ? CPU_COUNT(&allowed) : ::sysconf(_SC_NPROCESSORS_ONLN);
  const std::uint64_t quota = parse_cpu_quota(read_cgroup_file("cpu.max")).value_or(cores);
  return std::max<std::uint64_t>(std::min(cores, quota), 1);
}

// On Linux both settings apply only to the calling thread. Failures are ignored, as they cost only speed.
void lower_thread_priority(double threads_per_core) {
  constexpr double weight_per_nice_step = 1.25;
  const sched_param no_parameters{};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &no_parameters);
  std::ignore = ::nice(static_cast<int>(std::log(threads_per_core) / std::log(weight_per_nice_step)));
}

}  // namespace

std::size_t core_count() {
  static const std::size_t cores = measure_cores();
  return cores;
}

std::uint64_t memory_limit() {
  const std::uint64_t installed = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return std::min(installed, leading_number(read_cgroup_file("memory.max")).value_or(installed));
}

std::string platform() {
  utsname names{};
  ::uname(&names);
  return fmt::format("{}-{}", to_lower(names.sysname), names.machine);
}

std::string boot_id() {
  return std::string(trim(read_kernel_file("/proc/sys/kernel/random/boot_id")));
}

std::string user_at_host() {
  utsname names{};
  ::uname(&names);
  // A static binary cannot ask the system's directory of users.
  const std::string user = env("USER").value_or(env("LOGNAME").value_or(std::to_string(::geteuid())));
  return fmt::format("{}@{}", user, names.nodename);
}

std::string cpu_model() {
  const std::string info = read_kernel_file("/proc/cpuinfo");
  for (const std::string_view label : {"model name", "CPU part"}) {
    if (const auto value = trim(labelled_value(info, label)); !value.empty()) return std::string(value);
  }
  return "unknown";
}

std::uint64_t out_of_memory_kills() {
  std::string counters = read_cgroup_file("memory.events");
  if (counters.empty()) counters = read_kernel_file("/proc/vmstat");
  return leading_number(labelled_value(counters, "oom_kill ")).value_or(0);
}

void parallel_for_in_background(std::size_t count, std::size_t max_threads,
                                const std::function<void(std::size_t)>& body) {
  const std::size_t threads = std::min(count, max_threads);
  if (threads <= core_count()) return parallel_for(count, threads, body);
  // The work runs on a new thread, because raising the caller's priority again would need privileges.
  const std::thread::id caller = std::this_thread::get_id();
  ThreadPool background(1);
  const auto work = [&] {
    if (std::this_thread::get_id() != caller)
      lower_thread_priority(static_cast<double>(threads) / static_cast<double>(core_count()));
    parallel_for(count, threads, body);
  };
  background.submit(work).get();
}

}  // namespace tonnage::os
