// What all cells of one invocation share.
#pragma once

#include <future>
#include <optional>
#include <string>

#include "ci/git.hpp"
#include "ci/observer.hpp"
#include "matrix/project.hpp"
#include "store/format/provenance.hpp"

namespace tonnage::runner {

struct Runner {
  std::string name;    // the runner class
  std::string family;  // see ledger::Record::runner_family
};

struct Context {
  ci::Observer& observer;
  store::Provenance provenance;
  Runner runner;
  store::Identity writer;
  matrix::FailureRules failure_rules;
  bool timestamps = false;                    // on each line of output
  std::optional<os::Path> base;               // the working directory's counterpart in a base checkout
  std::shared_future<ci::Ancestry> ancestry;  // Git is asked only once a baseline is to be chosen
};

}  // namespace tonnage::runner
