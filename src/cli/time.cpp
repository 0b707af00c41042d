#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/summary.hpp"
#include "runner/timed_command.hpp"
#include "runner/workspace.hpp"
#include "store/local/credential_check.hpp"

namespace tonnage::cli {
namespace {

class Time final : public TimingCommand {
public:
  Time(CLI::App& app, std::vector<std::string> timed_arguments)
      : TimingCommand(app, "time", "Time and gate any command, given after --",
                      "tonnage time llama/xnnpack --budget 20m -- python export.py"),
        arguments_(std::move(timed_arguments)) {
    argument("NAME", name_, "What its history is kept under");
    option("--budget", budget_, "D|+N%|auto", "Exit 3 if it takes longer; + is against main");
    option("--warn", warn_, "D|+N%|auto", "Warn if it takes longer");
    option("--memory", memory_, "SIZE|+N%|auto", "Exit 3 if its processes together need more");
    option("--metric", metrics_, "NAME=LIMIT",
           "Exit 3 if it reports more, or nothing; LIMIT may start with min:, max_drop: or max_rise:")
        .take_all();
    option("--timeout", timeout_, "D", "Kill it after this long");
    option("--silence-timeout", silence_timeout_, "D", "Kill it when it prints nothing for this long");
    option("--retries", retries_, "N", "Run it again after a transient failure")
        .check(CLI::Range(0, matrix::max_retries));
  }

  Reply run(Session& session) override {
    check_name("name", name_);
    store::refuse_credentials("the name", name_);
    if (arguments_.empty())
      throw Error(ErrorKind::usage, "there is no command to time")
          .with_hint("put it after --, as in `tonnage time NAME -- sleep 1`");
    const runner::Context shared = context(session, ".");
    // Under --json, standard output is for the one object.
    const runner::TimedCommand timed{name_, arguments_, settings(),
                                     runner::log_path(session.state_directory(), name_),
                                     !session.options().json};
    // A project that the command exports keeps its own store, which may not be the one for timings.
    session.pass_on_options("TONNAGE_DEFAULT_STORE", session.options().store);
    const ledger::Record record =
        runner::time_command(timed, shared, [&]() -> store::Store& { return session.store(); });
    const report::Summary summary{shared.provenance.run, {record}};
    return {.json = as_json(summary), .exit_code = summary.exit_code()};
  }

private:
  [[nodiscard]] matrix::Settings settings() const {
    matrix::Settings result{.retries = retries_};
    apply_flags(result);
    const auto limit = [&](std::string_view measure, const std::string& text,
                           matrix::Bounds matrix::Limits::*level) {
      if (text.empty()) return;
      matrix::Bounds& bounds = result.budget[std::string(measure)].*level;
      const std::size_t colon = text.find(':');
      if (colon == std::string::npos) return matrix::set_ceiling(bounds, measure, text);
      matrix::set_bound(bounds, measure, text.substr(0, colon), text.substr(colon + 1));
    };
    limit(matrix::time_measure, budget_, &matrix::Limits::fail);
    limit(matrix::time_measure, warn_, &matrix::Limits::warn);
    limit(matrix::memory_measure, memory_, &matrix::Limits::fail);
    for (const std::string& metric : metrics_) {
      const auto parts = split(metric, '=');
      if (parts.size() != 2 || parts[0].empty() || parts[1].empty())
        throw Error(ErrorKind::usage, "--metric takes NAME=LIMIT, not {}", quote(metric));
      matrix::check_metric_name(parts[0]);
      limit(parts[0], std::string(parts[1]), &matrix::Limits::fail);
    }
    if (!timeout_.empty()) result.timeout = matrix::parse_timeout(timeout_);
    if (!silence_timeout_.empty()) result.silence_timeout = matrix::parse_timeout(silence_timeout_);
    return result;
  }

  std::vector<std::string> arguments_;
  std::string name_;
  std::string budget_;
  std::string warn_;
  std::string memory_;
  std::vector<std::string> metrics_;
  std::string timeout_;
  std::string silence_timeout_;
  int retries_ = 0;
};

}  // namespace

CommandPointer add_time(CLI::App& app, std::vector<std::string> timed_arguments) {
  return std::make_unique<Time>(app, std::move(timed_arguments));
}

}  // namespace tonnage::cli
