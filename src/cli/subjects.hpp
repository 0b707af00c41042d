// What a user named for `inspect` or `diff`: a local path if there is one, or else NAME[@RUN].
#pragma once

#include "cli/session.hpp"
#include "inspect/subject.hpp"

namespace tonnage::cli {

inline constexpr std::string_view subject_help =
    "A path, or a stored NAME[@RUN]; RUN may be `latest` or `previous`";

// How long a list may be, without --all.
inline constexpr std::size_t usual_list_length = 20;

// Calls `use`, and again if a collector moves the version meanwhile.
void with_subject(Session& session, const std::string& what, const std::vector<std::string>& only,
                  inspect::StoredSizes sizes, const std::function<void(inspect::Subject&)>& use);

}  // namespace tonnage::cli
