// Takes what a pull needs from files whose chunks are already known, as those in the cache are. They need not
// be cut or searched. Every byte that is used is still hashed, so a file that has changed is only of no help.
#pragma once

#include "store/read/assembler.hpp"

namespace tonnage::store {

struct KnownFiles {
  os::Path directory;
  Contents contents;  // what the directory held when it was written
};

// Where the file system allows, starts each staged file as a reflink of a known one that is like it. Returns
// the pieces that this got right.
PiecesInPlace clone_like_files(const Contents& contents, const std::vector<std::size_t>& staged,
                               const Target& target, const std::vector<KnownFiles>& known);

// Delivers the missing chunks that the known files have. Returns how many bytes of the staged files that
// filled.
std::uint64_t borrow_chunks(const std::vector<KnownFiles>& known, FileAssembler& assembler);

}  // namespace tonnage::store
