// One attempt at a cell works in a private OUT and TMPDIR, which are removed with the workspace.
#pragma once

#include <string>
#include <vector>

#include "matrix/cells.hpp"
#include "os/directory.hpp"
#include "os/process.hpp"
#include "store/local/source.hpp"

namespace tonnage::runner {

// If the process is killed, Workspace::sweep removes these. Only the second has a short path.
os::Scratch make_outputs_scratch(const os::Path& parent);
os::Scratch make_temporary_scratch();

class Workspace {
public:
  // OUT is made under `parent`, and commands run in `directory`.
  Workspace(const matrix::Cell& cell, os::Path directory, const os::Path& parent);

  // Removes the workspaces that killed processes left.
  static void sweep(const os::Path& parent);

  // No value is pasted into the script: it gets them as variables.
  [[nodiscard]] os::Command shell(const std::string& script) const;

  [[nodiscard]] const os::Path& directory() const { return directory_; }
  [[nodiscard]] os::Path out() const { return outputs_.path() / "out"; }

  [[nodiscard]] os::Path links() const { return temporary_.path() / "in"; }

  // Empty if the cell has a variable METRICS of its own.
  [[nodiscard]] os::Path metrics_file() const;

  // Moves the listed outputs to `destination`, over files of the same name. Others there stay, and are
  // returned. If this fails, OUT outlives the workspace.
  std::vector<std::string> move_outputs(const store::Source& outputs, const os::Path& destination);

private:
  [[nodiscard]] os::Path temporary() const { return temporary_.path() / "t"; }

  const matrix::Cell& cell_;
  os::Path directory_;
  os::Scratch outputs_;
  os::Scratch temporary_;
};

// The process's variables, under the cell's own.
os::Environment environment_of(const matrix::Cell& cell);

// A cell's name as a relative path that cannot lead anywhere else.
os::Path path_of_name(const std::string& name);

os::Path log_path(const os::Path& state_directory, const std::string& name);

// An empty variable is missing: that is how CI passes a secret to a fork.
std::vector<std::string> missing_variables(const matrix::Cell& cell);

std::vector<std::string> missing_programs(const matrix::Cell& cell, const os::Path& directory);

}  // namespace tonnage::runner
