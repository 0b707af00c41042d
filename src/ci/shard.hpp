// What a scheduler's variables say about this job's share of the work.
#pragma once

#include <string>

namespace tonnage::ci {

// Which of a scheduler's parallel jobs this is, as "I/N" with I counted from 1. Knows GitLab CI, Buildkite,
// Slurm arrays and Kubernetes indexed Jobs. Throws ErrorKind::usage unless exactly one of them answers.
std::string detect_shard();

}  // namespace tonnage::ci
