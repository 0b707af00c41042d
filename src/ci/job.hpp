// What the CI's variables and the Git checkout say about this job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/file.hpp"

namespace tonnage::ci {

struct Job {
  std::optional<std::string> run;
  std::uint32_t attempt = 1;
  std::string commit;
  std::string ref;
  std::string name;  // set only where retries are recognised by name rather than by attempt
  std::string id;    // set with the name: a number that is higher for each retry
  std::string actor;
  // The scope is empty outside CI, and "main" only for a push, schedule or dispatch on the default branch.
  std::optional<std::string> scope;
  // A pull request from another repository, or from Dependabot, counts as a fork because it gets no secrets.
  bool is_fork = false;
};

// Knows GitHub Actions, GitLab CI and Buildkite. Any other CI gets the untrusted scope "ci".
Job detect_job();

// Returns which of a scheduler's parallel jobs this is, as "I/N" with I counted from 1. Knows GitLab CI,
// Buildkite, Slurm arrays and Kubernetes indexed Jobs. Throws ErrorKind::usage unless exactly one is active.
std::string detect_shard();

struct Checkout {
  std::string commit;
  std::string ref;
};

// Returns the Git commit that `directory` has checked out. It is empty outside a repository, or without Git.
Checkout describe_checkout(const os::Path& directory);

// Returns the path of `file` from the top of its repository, which is the same in every checkout. Outside a
// repository, returns its absolute path.
os::Path place_in_repository(const os::Path& file);

}  // namespace tonnage::ci
