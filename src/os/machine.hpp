// Facts about this machine.
#pragma once

#include <cstdint>
#include <string>

namespace tonnage::os {

// The cores that this process may use, after affinity and a container's CPU quota.
std::size_t core_count();

// The memory that this process may use, after a container's limit.
std::uint64_t memory_limit();

// Such as "linux-x86_64".
std::string platform();

// Such as "ada@laptop".
std::string user_at_host();

// As the maker names it, or "unknown".
std::string cpu_model();

// How many processes of this container or machine the kernel has killed for want of memory.
std::uint64_t out_of_memory_kills();

}  // namespace tonnage::os
