// What `summary` and `report` have in common: a run, gathered from one store or several.
#pragma once

#include <deque>

#include "cli/command.hpp"
#include "report/summary.hpp"

namespace tonnage::cli {

class ReportingCommand : public Command {
public:
  ReportingCommand(CLI::App& app, const std::string& name, const std::string& description,
                   const std::string& example);

protected:
  struct Gathered {
    report::Summary summary;
    std::vector<const store::Store*> stores;  // the session's first
  };

  Gathered gather(Session& session);

private:
  std::vector<std::string> merged_locations_;
  std::deque<store::Store> merged_;
};

}  // namespace tonnage::cli
