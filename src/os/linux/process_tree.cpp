#include "os/linux/process_tree.hpp"

#include <csignal>
#include <map>

#include <unistd.h>

#include "base/text.hpp"
#include "os/directory.hpp"
#include "os/linux/proc.hpp"

namespace tonnage::os {
namespace {

struct Process {
  pid_t id;
  std::uint64_t resident_bytes;
};

// Parents come before their children.
std::vector<Process> descendants(pid_t ancestor) {
  std::multimap<pid_t, Process> children;
  for (const DirectoryEntry& entry : list_directory("/proc")) {
    const auto id = parse_unsigned(entry.name);
    if (!id) continue;
    const auto status = parse_process_status(read_kernel_file(fmt::format("/proc/{}/stat", *id)));
    if (!status) continue;
    children.emplace(status->parent,
                     Process{static_cast<pid_t>(*id), status->resident_pages * ::sysconf(_SC_PAGESIZE)});
  }
  std::vector<Process> found{{ancestor, 0}};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (auto child = children.extract(found[next].id)) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

}  // namespace

void signal_descendants(pid_t ancestor, int signal) {
  for (const Process& process : descendants(ancestor)) ::kill(process.id, signal);
}

std::uint64_t descendants_memory(pid_t ancestor, std::uint64_t floor) {
  const std::vector<Process> processes = descendants(ancestor);
  std::uint64_t resident = 0;
  std::uint64_t largest = 0;
  for (const Process& process : processes) {
    resident += process.resident_bytes;
    largest = std::max(largest, process.resident_bytes);
  }
  floor = std::max(floor, largest);
  // Resident sizes count a shared page once per process. The exact figure makes the kernel walk the
  // page tables, which slows the command, so ask for it only when it could matter.
  if (resident <= floor + floor / 50) return floor;
  std::uint64_t proportional = 0;
  for (const Process& process : processes) {
    const std::string totals = read_kernel_file(fmt::format("/proc/{}/smaps_rollup", process.id));
    proportional += leading_number(labelled_value(totals, "Pss:")).value_or(0) * kib;
  }
  return std::max(floor, proportional);
}

}  // namespace tonnage::os
