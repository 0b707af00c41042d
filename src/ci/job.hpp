// What the CI's variables say about this job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ci/git.hpp"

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
  std::string pull_request;  // its number, on GitHub
  Base base;
};

// Knows GitHub Actions, GitLab CI and Buildkite. Any other CI gets the untrusted scope "ci".
Job detect_job();

// Returns which of a scheduler's parallel jobs this is, as "I/N" with I counted from 1. Knows GitLab CI,
// Buildkite, Slurm arrays and Kubernetes indexed Jobs. Throws ErrorKind::usage unless exactly one is active.
std::string detect_shard();

}  // namespace tonnage::ci
