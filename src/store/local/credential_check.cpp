#include "store/local/credential_check.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace tonnage::store {

void refuse_credentials(std::string_view what, std::string_view text) {
  if (const auto found = find_credential(text)) {
    throw HoldsCredential(
        Error(ErrorKind::usage, "{} holds {}, and is not stored", what, *found)
            .with_hint("take the secret out, since everyone who may read the store would see it"));
  }
}

void refuse_credentials(const Tree& tree) {
  std::string names;
  for (const Entry& entry : tree.entries)
    names.append(entry.path).append("\n").append(entry.link_target).append("\n");
  refuse_credentials("the name of a file", names);
}

void refuse_credentials(const chunk::SourceFile& file, const chunk::Chunk& first) {
  // The scanner reads so small a file in one piece, so all of it follows its first chunk in memory.
  static_assert(mib <= chunk::max_segment_bytes - chunk::max_context_overhead);
  if (first.offset == 0 && file.info.size < mib)
    refuse_credentials(quote(file.path.native()), text_of({first.data.data(), file.info.size}));
}

}  // namespace tonnage::store
