// A subcommand: it declares its options, calls the layers below, and returns what to print.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "cli/session.hpp"
#include "report/summary.hpp"
#include "runner/context.hpp"

namespace tonnage::cli {

struct Reply {
  std::string text;
  Json json = Json::object();  // printed instead under --json
  int exit_code = 0;
};

class Command {
public:
  Command(CLI::App& app, const std::string& name, const std::string& description, const std::string& example)
      : parser_(*app.add_subcommand(name, description)) {
    parser_.footer("Example:\n  " + example +
                   "\n\n`tonnage --help` lists the options that every command takes.");
  }
  virtual ~Command() = default;

  [[nodiscard]] bool was_chosen() const { return parser_.parsed(); }

  // Adds to the global options what the command's own options say of them.
  virtual void complete(GlobalOptions& options) { options.runner = own_runner_; }

  virtual Reply run(Session& session) = 0;

protected:
  void argument(const std::string& name, std::string& value, const std::string& help) {
    parser_.add_option(name, value, help)->required()->type_name("");
  }

  template <typename Value>
  CLI::Option& option(const std::string& name, Value& value, const std::string& placeholder,
                      const std::string& help) {
    return *parser_.add_option(name, value, help)->type_name(placeholder)->allow_extra_args(false);
  }

  void flag(const std::string& name, bool& value, const std::string& help) {
    parser_.add_flag(name, value, help);
  }

  // The first is the default.
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help) {
    value = choices.front();
    option(name, value, "", help).check(CLI::IsMember(choices));
  }

  void filter_options(matrix::Filter& filter) {
    option("--models", filter.models, "A,B", "Only these models; empty means all");
    option("--configs", filter.configs, "X,Y", "Only these configs; empty means all");
    option("--cells", filter.cells, "A/X,B/Y", "Only these cells; empty means all");
  }

  // Adds --runner, for a command whose result depends on it. Every command reads the variable.
  void runner_option() {
    option("--runner", own_runner_, "CLASS", "This kind of machine; by default the platform, CPU and cores")
        .envname("TONNAGE_RUNNER");
  }

private:
  CLI::App& parser_;
  std::string own_runner_;
};

using CommandPointer = std::unique_ptr<Command>;

CommandPointer add_init(CLI::App& app);
CommandPointer add_plan(CLI::App& app);
CommandPointer add_run(CLI::App& app);
CommandPointer add_time(CLI::App& app, std::vector<std::string> timed_arguments);
CommandPointer add_push(CLI::App& app);
CommandPointer add_pull(CLI::App& app);
CommandPointer add_fetch(CLI::App& app);
CommandPointer add_copy(CLI::App& app);
CommandPointer add_du(CLI::App& app);
CommandPointer add_share(CLI::App& app);
CommandPointer add_list(CLI::App& app);
CommandPointer add_summary(CLI::App& app);
CommandPointer add_report(CLI::App& app);
CommandPointer add_history(CLI::App& app);
CommandPointer add_budgets(CLI::App& app);
CommandPointer add_accept(CLI::App& app);
CommandPointer add_inspect(CLI::App& app);
CommandPointer add_diff(CLI::App& app);
CommandPointer add_verify(CLI::App& app);
CommandPointer add_gc(CLI::App& app);
CommandPointer add_pin(CLI::App& app);
CommandPointer add_unpin(CLI::App& app);
CommandPointer add_tag(CLI::App& app);
CommandPointer add_untag(CLI::App& app);
CommandPointer add_forget(CLI::App& app);
CommandPointer add_doctor(CLI::App& app);

// What `run` and `time` have in common.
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

// What `summary` and `report` have in common: a run, gathered from one store or several.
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
