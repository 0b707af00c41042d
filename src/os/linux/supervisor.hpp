// The small process that stands between tonnage and a command. Internal to this folder.
//
// It adopts the command's orphans, so every descendant stays below it in the process tree, even one that
// leaves the process group. It exits when the last of them has, and its resource usage is then theirs.
#pragma once

#include <sys/types.h>

#include "os/process.hpp"

namespace tonnage::os {

// Written once to the report descriptor, when the command itself ends or fails to start.
struct EndReport {
  Ending ending;
  int code;
};

// Write ends of pipes.
struct SupervisorPipes {
  int out;
  int err;
  int report;
};

// Returns the supervisor's process id. If the calling thread dies, the command's group is killed.
pid_t start_supervised(const Path& program, const Command& command, const SupervisorPipes& pipes);

}  // namespace tonnage::os
