// Keeps credentials out of the store. Whatever is stored reaches everyone who may pull it.
#pragma once

#include <string_view>

#include "base/error.hpp"
#include "chunk/scanner.hpp"
#include "store/format/tree.hpp"

namespace tonnage::store {

// When this ErrorKind::usage is thrown, no version has been added, and nothing of the file has been uploaded.
struct HoldsCredential : Error {
  explicit HoldsCredential(const Error& error) : Error(error) {}
};

// Throws HoldsCredential if `text` has one. `what` names the text.
void refuse_credentials(std::string_view what, std::string_view text);

// The same for the tree's paths and link targets.
void refuse_credentials(const Tree& tree);

// The same for the file that `first` starts, if that is under 1 MiB. Larger files are weights, and reading
// them for text would slow every push.
void refuse_credentials(const chunk::SourceFile& file, const chunk::Chunk& first);

}  // namespace tonnage::store
