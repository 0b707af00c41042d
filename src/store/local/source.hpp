// A local file or directory, listed as a tree that is ready to be read.
#pragma once

#include <map>
#include <vector>

#include "chunk/scanner.hpp"
#include "formats/table.hpp"
#include "store/format/tree.hpp"

namespace tonnage::store {

struct Source {
  Tree tree;                                   // without digests, extents or packs
  std::vector<chunk::SourceFile> files;        // the tree's files, in order, with their cut points
  std::vector<formats::DescribedFile> tables;  // for each file; a small file's may not have been read
  std::vector<std::string> left_out;  // paths of the excluded directories that were met, and of each .git
  // The symlinks that stand for a file outside the tree, and what they point to.
  std::map<std::string, std::string> from_outside;
};

struct SourceFilter {
  // A store that lies inside the pushed directory must not be pushed into itself.
  std::vector<os::Path> excluded_directories;
  // If there are patterns, the source keeps only the paths that match one, what is below them, and their
  // parents.
  std::vector<std::string> patterns;
};

// Lists a directory's contents without any .git, which may hold a CI's token. Or it lists one file, and with
// an ONNX model those of its data files that lie below its directory. A symlink that leaves the tree stands
// for the file that it points to. What cannot be stored is an ErrorKind::usage.
Source list_source(const os::Path& path, const SourceFilter& filter = {});

// The tree with its files' digests, for when nothing is to be stored.
Tree digest_source(const Source& source);

// Whether a pattern matches this very path, as in keep_matching.
bool matches_any(const std::vector<std::string>& patterns, const std::string& path);

// Keeps the entries that match a pattern, their parents, and what they hold or link to. Returns the patterns
// that matched nothing. In a pattern, * also matches a slash.
std::vector<std::string> keep_matching(Tree& tree, const std::vector<std::string>& patterns);

}  // namespace tonnage::store
