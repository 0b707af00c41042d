#include "cli/timing_command.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"

namespace tonnage::cli {
namespace {

// The base stands for the working directory, so a config file in a subdirectory runs in the base's.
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
  return context;
}

void TimingCommand::apply_flags(matrix::Settings& settings) const {
  if (!regression_.empty()) settings.regression = matrix::parse_regression(regression_);
}

}  // namespace tonnage::cli
