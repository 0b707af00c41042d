// Pushes and pulls that show their progress, and say what they moved and saved.
#pragma once

#include "ci/observer.hpp"
#include "store/read/pull.hpp"
#include "store/write/push.hpp"

namespace tonnage::runner {

// Each counts the store's traffic from `since`, so that the caller can include its own preparations.
store::Pushed push_and_report(ci::Observer& observer, const store::Store& store,
                              const store::RootHeader& header, const store::Source& source,
                              const backend::Traffic& since);

store::Pulled pull_and_report(ci::Observer& observer, const store::Store& store, const store::Root& root,
                              const os::Path& directory, const store::PullOptions& options,
                              const backend::Traffic& since);

// Names the other files in a target directory. They may be an older version's, and break whatever loads it.
void mention_others(ci::Observer& observer, const os::Path& directory,
                    const std::vector<std::string>& others);

}  // namespace tonnage::runner
