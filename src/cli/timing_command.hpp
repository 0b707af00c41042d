// What `run` and `time` have in common.
#pragma once

#include <string>

#include "cli/command.hpp"
#include "runner/context.hpp"

namespace tonnage::cli {

class TimingCommand : public Command {
public:
  TimingCommand(CLI::App& app, const std::string& name, const std::string& description,
                const std::string& example);

protected:
  // `directory` is where the commands run.
  runner::Context context(Session& session, const os::Path& directory) const;

  // Lets the flags win over the config file.
  void apply_flags(matrix::Settings& settings) const;

private:
  std::string base_;
  std::string regression_;
  std::string failure_prefix_;
  bool timestamps_ = false;
};

}  // namespace tonnage::cli
