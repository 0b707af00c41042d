// Deletes what a directory holds besides a version's files. Git's directories, stores and tonnage's own
// directories always stay, and so do those that are `spared`.
#pragma once

#include "os/file.hpp"
#include "store/format/tree.hpp"

namespace tonnage::store {

// Throws ErrorKind::usage if `directory` is one of those that stay, or is inside one.
void refuse_to_delete_in(const os::Path& directory, const std::vector<os::Path>& spared);

// Returns the paths that it deleted. If there are patterns, it deletes only what matches one or is below a
// match. It follows no symlink, and enters no other volume.
std::vector<std::string> delete_other_files(const os::Path& directory, const Tree& tree,
                                            const std::vector<std::string>& patterns,
                                            const std::vector<os::Path>& spared);

}  // namespace tonnage::store
