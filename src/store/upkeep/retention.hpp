// Which versions have outlived their retention.
#pragma once

#include <optional>
#include <vector>

#include "store/protocol/inventory.hpp"

namespace tonnage::store::gc {

struct Retention {
  // A version stays if `age` or `last` keeps it. If neither is set, every version stays.
  std::optional<Seconds> age;
  std::optional<std::size_t> last;  // for each name in each scope

  // Outside main, `local` and the scopes of Git tags, no version stays longer than this. If it is not set,
  // `age` or `last` implies seven days for the short-lived scopes.
  std::optional<Seconds> untrusted_age;

  // How long the work of an unfinished push is left alone. Safety does not depend on it.
  Seconds grace = std::chrono::hours(24);
};

// Whether the scope is a pull request's or a merge queue's, and so has no use once that is merged.
bool is_short_lived(const std::string& scope);

// Whether `untrusted_age`, stated or implied, has passed for something of this scope.
bool is_past_untrusted_age(const std::string& scope, Timestamp made, const Retention& retention);

// Those of `roots` to retire: expired versions, and pending roots past the grace. Pinned and tagged versions,
// and main's latest and newest good ones always stay.
std::vector<const SurveyedRoot*> find_expired(const std::vector<SurveyedRoot>& roots,
                                              const std::vector<StoredObject>& listed_run_starts,
                                              const Retention& retention);

}  // namespace tonnage::store::gc
