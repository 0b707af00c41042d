// Names the cause of a failed command, and gives it a signature by which equal failures are grouped.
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
  std::optional<Error> metrics_error;  // why $METRICS could not be read

  [[nodiscard]] bool succeeded() const { return outcome.succeeded() && !metrics_error; }
};

struct Diagnosis {
  std::string cause;  // such as program_not_found
  std::string phase;
  std::string message;
  Lines evidence;
  std::string hint;
  bool transient = false;  // worth a retry
  bool timed_out = false;
  // When set, this replaces the message in the signature, because the message has details that vary.
  std::optional<std::string> identity;
  Lines log_tail;
};

// The user's patterns come before the built-in ones, but after what the operating system reports.
Diagnosis diagnose_step(const Step& step, const matrix::Settings& settings,
                        const matrix::FailureRules& rules);

Diagnosis diagnosis_of(const Error& error, const std::string& cause, const std::string& phase);

Diagnosis program_not_found(const std::string& phase, const std::string& program);

// Returns one line that is the same for the same fault in any cell, run or machine. It has no times, hashes,
// temporary paths or numbers, and does not name the cell's own model and config.
std::string signature_of(const Diagnosis& diagnosis, const std::string& model, const std::string& config);

}  // namespace tonnage::diagnose
