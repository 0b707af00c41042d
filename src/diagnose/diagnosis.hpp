// Names the cause of a failed command.
#pragma once

#include <string>

#include "diagnose/log_lines.hpp"
#include "ledger/record.hpp"
#include "matrix/project.hpp"
#include "os/process.hpp"

namespace tonnage::diagnose {

// One command of a cell, and how it ended.
struct Step {
  std::string phase;
  std::string program;
  Timestamp started;
  os::Outcome outcome;
  ledger::Figures figures;
  std::string tail;  // of its output
  bool kernel_killed_for_memory = false;
};

struct Diagnosis {
  std::string cause;  // such as program_not_found
  std::string phase;
  std::string message;
  Lines evidence;
  std::string hint;
  bool transient = false;  // worth a retry
  bool timed_out = false;
  // What tells this fault from others of its cause, where the message says more than that.
  std::optional<std::string> identity;
  Lines log_tail;
};

// The user's patterns come before the built-in ones, but after what the operating system reports.
Diagnosis diagnose_step(const Step& step, const matrix::Settings& settings,
                        const matrix::FailureRules& rules);

Diagnosis program_not_found(const std::string& phase, const std::string& program);

}  // namespace tonnage::diagnose
