// The stored version that a user means by NAME or NAME@REF.
#pragma once

#include <string>

#include "cli/reference.hpp"
#include "cli/session.hpp"
#include "inspect/subject.hpp"
#include "store/protocol/catalog.hpp"

namespace tonnage::cli {

inline constexpr std::string_view reference_help =
    "An artifact, as NAME or NAME@REF; REF is a run, a tag, latest, previous, commit:HEX, digest:HEX or "
    "scope:NAME";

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

// The reference of `text`, if that is a digest. It makes no request.
std::optional<Reference> find_digest_reference(const std::string& text);

// Whether `text` is NAME@REF, and not a name alone.
bool has_reference(Session& session, const std::string& text);

// For a command that works on a cell's or a timed command's runs: its name, and the run of any reference.
std::pair<std::string, std::optional<std::string>> name_and_run_of(Session& session, const std::string& text);

// The versions that GLOB or GLOB@REF means: for each name that has one, the variants that a read would take.
// Throws ErrorKind::not_found if there are none.
std::vector<store::StoredVersion> select_versions(Session& session, const std::string& text);

// For GLOB, the versions of `list` whose names match. For GLOB@REF, those that select_versions gives.
store::Listing list_matching_versions(Session& session, const std::string& text,
                                      const std::function<store::Listing()>& list);

void warn_if_not_good(const store::RootHeader& header);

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
