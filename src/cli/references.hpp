// The stored version that a user means by NAME, NAME@RUN, NAME@latest or NAME@previous.
#pragma once

#include <string>

#include "cli/session.hpp"
#include "store/protocol/catalog.hpp"

namespace tonnage::cli {

inline constexpr std::string_view reference_help =
    "An artifact, as NAME, NAME@RUN, NAME@latest or NAME@previous";

enum class Purpose {
  // A bare name means a good version, and a stored name that holds an @ is taken whole.
  use,
  // A bare name means the latest whatever its status, and an @ always starts a reference.
  look,
};

// Says which newer versions it passes over. The result has variants, but has no root if none of them is for
// this reader. Throws ErrorKind::not_found, and never falls back to a version that was not meant.
store::Found find_referenced(Session& session, const std::string& text, Purpose purpose);

// The same, for a command that needs one version's files.
store::Root require_referenced(Session& session, const std::string& text, Purpose purpose);

}  // namespace tonnage::cli
