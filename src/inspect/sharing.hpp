// Which stored versions use the same stored chunks as a subject.
#pragma once

#include <unordered_set>

#include "inspect/subject.hpp"

namespace tonnage::inspect {

using DigestSet = std::unordered_set<chunk::Digest, chunk::DigestHash>;

struct Sharer {
  std::string name;
  std::string run;
  std::string scope;
  std::uint64_t shared_bytes = 0;  // of the subject's
};
TONNAGE_JSON_FIELDS(Sharer, name, run, scope, shared_bytes)

struct Sharing {
  std::vector<Sharer> sharers;  // with the most first
  DigestSet chunks;             // that any of them uses
};

// Looks at the latest version of every name, and the one before a stored subject. Local chunks are
// looked for as a push would, through hints.
Sharing find_sharing(const store::Store& store, const Subject& subject);

}  // namespace tonnage::inspect
