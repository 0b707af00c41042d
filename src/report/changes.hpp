// How a cell differs from its baseline on main, in the words that every format uses.
#pragma once

#include "ledger/record.hpp"

namespace tonnage::report {

// Each is one line, such as "42.5 MB → 102 MB (+140%)", and is empty if the cell has no such figure.
struct Changes {
  std::string size;
  std::string metrics;  // those that differ come first
  std::string time;
  std::string memory;
  std::string why;
};
TONNAGE_JSON_FIELDS(Changes, size, metrics, time, memory, why)

// The cell must have a baseline.
Changes changes_of(const ledger::Record& cell);

// Time and memory always differ a little, so they count only where the gate has a finding on them.
bool has_changed(const ledger::Record& cell);

// Whether the cell is within its budgets, but has a warning.
bool is_warned(const ledger::Record& cell);

// Returns text such as "accuracy 0.91, loss 0.3".
std::string describe_metrics(const ledger::Figures& figures);

// Returns an entry for the config file's `overrides` that accepts the figures with which the cell failed
// against main, or "" if that would not make it pass.
std::string accepting_override(const ledger::Record& cell, bool for_its_runner_only);

}  // namespace tonnage::report
