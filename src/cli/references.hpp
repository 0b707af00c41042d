// The stored version that a user means by NAME or NAME@REF.
#pragma once

#include <string>

#include "cli/session.hpp"
#include "inspect/subject.hpp"
#include "store/protocol/catalog.hpp"

namespace tonnage::cli {

inline constexpr std::string_view reference_help =
    "An artifact, as NAME or NAME@REF; REF is a run, a tag, latest, previous or digest:HEX";

enum class Purpose {
  // A bare name means a good version, and a stored name that holds an @ is taken whole.
  use,
  // A bare name means the latest whatever its status, and an @ always starts a reference.
  look,
};

// Says which newer versions it passes over. The result has variants, but has no root if none of them is for
// this reader. Throws ErrorKind::not_found, and never falls back to a version that was not meant.
store::FoundVersion find_referenced(Session& session, const std::string& text, Purpose purpose);

// The versions that a pin or a tag protects: a run's variants count as one version.
store::RunVersions require_referenced_variants(Session& session, const std::string& text);

// As find_referenced, for a command that needs one version's files.
store::Root require_referenced(Session& session, const std::string& text, Purpose purpose);

inline constexpr std::string_view subject_help = "A path, or a stored NAME[@REF], as for `pull`";

// `inspect` and `diff` cut a list at this length, unless --all is given.
inline constexpr std::size_t usual_list_length = 20;

// What a user named for `inspect` or `diff`: a local path if there is one, or else a stored version.
std::unique_ptr<inspect::Subject> open_subject(Session& session, const std::string& what,
                                               const std::vector<std::string>& only,
                                               inspect::StoredSizes sizes);

}  // namespace tonnage::cli
