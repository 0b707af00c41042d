// Standard error, as a person at a terminal or reading a CI log sees it. Secrets are masked in all of it.
// None of tonnage's own messages can act as a workflow command. Safe to call from many threads.
#pragma once

#include "ci/observer.hpp"

namespace tonnage::ci {

Observer& console();

}  // namespace tonnage::ci
