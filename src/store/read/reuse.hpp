// Finds what a pull needs in files that are already on this machine. Nothing is trusted for its name or
// its date: every byte used is hashed first. A file that cannot be read is simply not used.
#pragma once

#include <vector>

#include "store/read/assembler.hpp"

namespace tonnage::store {

// Whether `file` has the piece's bytes at the piece's place.
bool holds_piece(const os::File& file, const Piece& piece);

// The indexes of the tree's files that the target does not already have, with the right bytes and mode.
std::vector<std::size_t> find_outdated_files(const Contents& contents, const Target& target);

// Searches what interrupted pulls left, the outdated files, the seeds (files or directories) and then the
// target's other large files. Returns how many bytes of the staged files that filled.
std::uint64_t reuse_local_files(const Target& target, const std::vector<std::size_t>& outdated,
                                const std::vector<os::Path>& seeds, FileAssembler& assembler);

}  // namespace tonnage::store
