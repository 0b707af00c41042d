// Times and gates one command, with no config file and no artifact.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ledger/record.hpp"
#include "runner/context.hpp"
#include "store/format/store.hpp"

namespace tonnage::runner {

struct TimedCommand {
  std::string name;
  std::vector<std::string> arguments;
  matrix::Settings settings;
  os::Path log;
  bool pass_stdout = true;
};

// A failure of the store costs only a warning.
ledger::Record time_command(const TimedCommand& timed, const Context& context,
                            const std::function<store::Store&()>& open_store);

}  // namespace tonnage::runner
