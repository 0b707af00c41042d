// The files that one of a cell's `cache.inputs` stands for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"

namespace tonnage::runner {

// Reveals an edit that was undone: the file's time has moved, and none of the `other_causes` has changed.
struct EditTrace {
  Timestamp time;
  std::string other_causes;
};

// Both maps are by path from the cell's directory.
struct InputFiles {
  std::map<std::string, std::optional<os::FileInfo>>
      files;  // a symlink that leads nowhere has no information
  std::map<std::string, EditTrace> traces;
};

// Sees the files as an export would, and so follows every symlink. It leaves out the `excluded` directories,
// .git and Python's bytecode, which change without any effect on an export. Throws if there is no file.
InputFiles list_input_files(const std::string& pattern, const os::Path& directory,
                            const std::vector<os::Path>& excluded);

}  // namespace tonnage::runner
