#include "ci/shard.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "ci/job.hpp"
#include "os/environment.hpp"

namespace tonnage::ci {
namespace {

// The indices that a scheduler gives its parallel jobs.
struct Indices {
  std::uint64_t count;
  std::uint64_t first = 0;
  std::uint64_t step = 1;
};

std::uint32_t required_count(const std::string& name) {
  if (!os::env(name)) throw Error(ErrorKind::usage, "--shard auto needs {}, which is not set", name);
  return count_in(name, 0);
}

// An array may start anywhere and have a stride, as in --array=10-40:10. In a list such as 1,2,7
// a task is not told its place.
Indices slurm_indices() {
  Indices indices{required_count("SLURM_ARRAY_TASK_COUNT"), required_count("SLURM_ARRAY_TASK_MIN")};
  const std::uint64_t last = required_count("SLURM_ARRAY_TASK_MAX");
  indices.step = std::max(count_in("SLURM_ARRAY_TASK_STEP", 1), 1U);
  if (indices.first + (indices.count - 1) * indices.step == last) return indices;
  throw Error(ErrorKind::usage, "the {} tasks of this Slurm array, from {} to {}, are not a range",
              indices.count, indices.first, last)
      .with_hint("submit a range, such as --array=1-{}, or give each task its --shard I/N", indices.count);
}

Indices kubernetes_indices() {
  if (os::env("TONNAGE_SHARDS")) return {required_count("TONNAGE_SHARDS")};
  throw Error(ErrorKind::usage, "Kubernetes does not tell a pod how many completions its Job has")
      .with_hint("set TONNAGE_SHARDS to the Job's `completions`");
}

// By the variable that holds a job's own index.
const std::map<std::string, Indices (*)()>& schedulers() {
  static const std::map<std::string, Indices (*)()> table = {
      {"BUILDKITE_PARALLEL_JOB", [] { return Indices{required_count("BUILDKITE_PARALLEL_JOB_COUNT")}; }},
      {"CI_NODE_INDEX", [] { return Indices{.count = required_count("CI_NODE_TOTAL"), .first = 1}; }},
      {"JOB_COMPLETION_INDEX", kubernetes_indices},
      {"SLURM_ARRAY_TASK_ID", slurm_indices},
  };
  return table;
}

// One scheduler's job may start another's, and nothing tells which of the two divides the cells.
std::string index_variable() {
  std::vector<std::string> known;
  std::vector<std::string> set;
  for (const auto& [name, indices] : schedulers()) {
    known.push_back(name);
    if (os::env(name)) set.push_back(name);
  }
  if (set.size() == 1) return set.front();
  if (set.empty()) {
    throw Error(ErrorKind::usage, "--shard auto found no parallel job: none of {} is set",
                fmt::join(known, ", "))
        .with_hint("write --shard I/N, or leave it out to run every cell");
  }
  throw Error(ErrorKind::usage, "--shard auto cannot choose between {}", fmt::join(set, " and "))
      .with_hint("unset the outer scheduler's variable, or write --shard I/N");
}

}  // namespace

std::string detect_shard() {
  const std::string name = index_variable();
  const std::uint64_t index = required_count(name);
  const auto [count, first, step] = schedulers().at(name)();
  if (index < first || (index - first) % step != 0 || (index - first) / step >= count) {
    throw Error(ErrorKind::usage, "{} is {}, which is not among {} counted from {}", name, index,
                count_of(count, "job"), first);
  }
  return fmt::format("{}/{}", (index - first) / step + 1, count);
}

}  // namespace tonnage::ci
