#include "cli/command.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"
#include "ledger/lookup.hpp"

namespace tonnage::cli {
namespace {

// The base checkout stands for the working directory, so a config file in a subdirectory runs in the same
// subdirectory of the base.
os::Path counterpart_in_base(const os::Path& base, const os::Path& directory) {
  const auto found = os::info(base);
  if (!found || found->type != os::FileType::directory) {
    throw Error(ErrorKind::usage, "the base checkout {} is not a directory", quote(base.native()));
  }
  const os::Path below = std::filesystem::relative(directory);
  const bool mirrored = below != "." && *below.begin() != ".." && os::info(base / below);
  return std::filesystem::absolute(mirrored ? base / below : base);
}

}  // namespace

TimingCommand::TimingCommand(CLI::App& app, const std::string& name, const std::string& description,
                             const std::string& example)
    : Command(app, name, description, example) {
  runner_option();
  option("--base", base_, "DIR", "A checkout of the base commit, to time a slow export against");
  option("--regression", regression_, "off|warn|fail", "What a slowdown against history does");
  option("--failure-prefix", failure_prefix_, "TEXT", "Starts the line that gives a failure's signature");
  flag("--timestamps", timestamps_, "Put the time on each line of output");
}

runner::Context TimingCommand::context(Session& session, const os::Path& directory) const {
  runner::Context context{.observer = ci::console(),
                          .provenance = session.provenance(),
                          .runner = session.runner(),
                          .writer = session.identity(),
                          .timestamps = timestamps_};
  if (session.project()) context.failure_rules = session.project()->failures;
  if (!failure_prefix_.empty()) context.failure_rules.prefix = failure_prefix_;
  if (!base_.empty()) context.base = counterpart_in_base(base_, directory);
  context.ancestry =
      std::async(std::launch::deferred, [base = session.job().base, checkout = context.base, directory] {
        const bool is_told_by_checkout = base.commit.empty() && checkout;
        return ci::find_ancestry(
            is_told_by_checkout ? ci::Base{ci::describe_checkout(*checkout).commit} : base, directory);
      });
  return context;
}

void TimingCommand::apply_flags(matrix::Settings& settings) const {
  if (!regression_.empty()) settings.regression = matrix::parse_regression(regression_);
}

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
    const std::shared_ptr<backend::Backend> backend = backend::open(location);
    stores.push_back(&merged_.emplace_back(backend, location, session.scope_for(*backend)));
    if (!merged_.back().exists()) throw ledger::no_such_store(merged_.back());
  }
  ledger::RunReport found = ledger::require_run(stores, session.known_run(), session.identity().author);
  for (const std::string& damage : found.damage) ci::console().warn(damage);
  return {{std::move(found.run), std::move(found.cells), std::move(found.damage)}, std::move(stores)};
}

}  // namespace tonnage::cli
