// Facts about this machine, and how threads share its cores.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace tonnage::os {

// Returns the number of cores that this process may use, given its affinity and a container's CPU quota.
std::size_t core_count();

// Returns the bytes of memory that this process may use, given a container's limit.
std::uint64_t memory_limit();

// Returns a name such as "linux-x86_64".
std::string platform();

// Returns text that changes each time the machine starts, or "" if the system does not tell.
std::string boot_id();

// Returns a name such as "ada@laptop".
std::string user_at_host();

// Returns the maker's name for the CPU, or "unknown".
std::string cpu_model();

// Returns how many processes of this container or machine the kernel has killed for lack of memory.
std::uint64_t out_of_memory_kills();

// Works like parallel_for, but lowers the threads' priority so that together they weigh as much as one thread
// for each core, and do not preempt others when they wake. A thread that consumes their work therefore keeps
// its core. Threads that they start inherit the priority; the caller's own is unchanged.
void parallel_for_in_background(std::size_t count, std::size_t max_threads,
                                const std::function<void(std::size_t)>& body);

}  // namespace tonnage::os
