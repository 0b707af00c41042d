// What the CI's own variables say about this job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tonnage::ci {

struct Job {
  std::optional<std::string> run;
  std::uint32_t attempt = 1;
  std::string commit;
  std::string ref;
  std::string name;  // only where it, and not the attempt, tells that one job is the retry of another
  std::string id;    // where there is a name: a number that is higher for each retry
  std::string actor;
  // Empty outside CI. "main" only for a push, schedule or dispatch on the default branch.
  std::optional<std::string> scope;
  // A pull request from another repository, or from Dependabot: it gets no secrets.
  bool is_fork = false;
};

// Knows GitHub Actions, GitLab CI and Buildkite. Any other CI gets the untrusted scope "ci".
Job detect_job();

// The number in a variable, or `otherwise` when that is unset. Throws ErrorKind::usage for other text.
std::uint32_t count_in(const std::string& name, std::uint32_t otherwise);

}  // namespace tonnage::ci
