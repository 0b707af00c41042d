#include "cli/reporting_command.hpp"

#include "ci/console.hpp"
#include "ledger/lookup.hpp"

namespace tonnage::cli {

ReportingCommand::ReportingCommand(CLI::App& app, const std::string& name, const std::string& description,
                                   const std::string& example)
    : Command(app, name, description, example) {
  option("--merge", merged_locations_, "STORE...",
         "Also read these stores, such as those that a fork's jobs left")
      .allow_extra_args()
      ->take_all();
}

ReportingCommand::Gathered ReportingCommand::gather(Session& session) {
  std::vector<const store::Store*> stores = {&session.store()};
  for (const std::string& location : merged_locations_) {
    stores.push_back(&merged_.emplace_back(backend::open(location), location, session.scope_for(location)));
    if (!merged_.back().exists()) throw store::no_such_store(merged_.back());
  }
  store::RunReport found = store::require_run(stores, session.known_run(), session.identity().author);
  for (const std::string& damage : found.damage) ci::warn(damage);
  return {{std::move(found.run), std::move(found.cells), std::move(found.damage)}, std::move(stores)};
}

}  // namespace tonnage::cli
