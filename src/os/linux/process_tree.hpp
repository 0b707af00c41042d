// The live descendants of a process. Internal to this folder.
#pragma once

#include <cstdint>

#include <sys/types.h>

namespace tonnage::os {

void signal_descendants(pid_t ancestor, int signal);

// Their memory together, with shared pages counted once. Returns `floor` when it is no more than that.
std::uint64_t descendants_memory(pid_t ancestor, std::uint64_t floor);

}  // namespace tonnage::os
