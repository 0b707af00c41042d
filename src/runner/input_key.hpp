// The key of everything that a cached cell declares its outputs to depend on.
#pragma once

#include "ledger/export_cache.hpp"
#include "runner/command_runner.hpp"
#include "runner/input_files.hpp"
#include "runner/workspace.hpp"

namespace tonnage::runner {

struct FailedFingerprint {
  std::string script;
  Step step;
};

// What the key needs to know besides the cell.
struct KeySetting {
  os::Path config_place;             // see ci::place_in_repository
  std::string runner_family;         // a named class may stand for a GPU, which the platform does not show
  std::vector<std::string> secrets;  // a hit is not searched for them
  std::vector<os::Path> excluded;
  std::map<std::string, std::string> needed_digests;
};

struct Inputs {
  ledger::InputKey key;
  // For each part of the key, this has its digest and, for a file, its time.
  std::map<std::string, std::string> state;
  std::map<std::string, EditTrace> traces;
};

// Reads the inputs and runs the fingerprint commands. Throws FailedFingerprint, or an Error if an input
// matches no file.
Inputs read_inputs(const matrix::Cell& cell, const Workspace& workspace, const KeySetting& setting);

// Such as "input export.py changed". Empty if nothing did.
std::string describe_changes(const Inputs& before, const Inputs& after);

std::string explain_miss(const ledger::InputKey& key, const std::optional<ledger::InputKey>& last);

}  // namespace tonnage::runner
