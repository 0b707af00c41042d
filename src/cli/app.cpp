#include "cli/app.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "os/signals.hpp"
#include "os/terminal.hpp"
#include "report/escaping.hpp"

namespace tonnage::cli {
namespace {

// The version of the --json output, which adding a field does not change.
constexpr int json_version = 1;
constexpr int signal_exit_base = 128;

using Arguments = std::vector<std::string>;

std::string find_command_word(const Arguments& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].starts_with('-')) return arguments[i];
    if (contains(split_list("--file,--store,--run,--scope"), arguments[i])) ++i;
  }
  return "";
}

// What follows `time ... --` is another program's, and must not pass through our parser.
Arguments take_timed_arguments(Arguments& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes == arguments.end() || find_command_word(arguments) != "time") return {};
  Arguments timed(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  return timed;
}

void add_global_options(CLI::App& app, GlobalOptions& options) {
  app.add_option("--file", options.file, "The config file; tonnage.yaml by default")->type_name("FILE");
  app.add_option("--store", options.store, "A directory, s3://BUCKET/PREFIX or https://URL [TONNAGE_STORE]")
      ->type_name("STORE");
  app.add_option("--run", options.run, "The run to write or read; `latest` reads across runs [TONNAGE_RUN]")
      ->type_name("ID");
  app.add_option("--scope", options.scope, "Who is writing: main, or an untrusted name [TONNAGE_SCOPE]")
      ->type_name("SCOPE");
  app.add_flag("--json", options.json, "Print one JSON object, on failure too");
  app.set_version_flag("--version", "tonnage " TONNAGE_VERSION);
}

Error usage_error(CLI::App& app, const CLI::ParseError& failure, const std::string& word) {
  Arguments names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) names.push_back(command->get_name());
  if (!word.empty() && !contains(names, word)) {
    return Error(ErrorKind::usage, "there is no command {}", quote(word))
        .with_hint("{}", suggest(word, names));
  }
  const Error error(ErrorKind::usage, "{}", printable(failure.what()));
  if (word.empty()) return error.with_hint("`tonnage --help` lists the commands");
  Arguments options;
  for (const CLI::App* owner : {app.get_subcommand(word), &app}) {
    for (const CLI::Option* option : owner->get_options()) options.push_back(option->get_name());
  }
  for (const std::string& extra : app.remaining(true)) {
    const auto meant = extra.starts_with("--") ? nearest(split(extra, '=').front(), options) : std::nullopt;
    if (meant) return error.with_hint("did you mean {}?", *meant);
  }
  return error.with_hint("`tonnage {} --help` shows how to use it", word);
}

// Help and the version are text even under --json.
Reply parse_and_run(Arguments arguments, GlobalOptions& options) {
  const Arguments timed = take_timed_arguments(arguments);
  const bool wants_json = contains(arguments, "--json");
  CLI::App app("Exports ML models in CI, and never uploads unchanged weights twice.", "tonnage");
  app.fallthrough()->require_subcommand(1);
  app.option_defaults()->take_last();
  add_global_options(app, options);
  const std::array commands = {add_init(app),    add_plan(app),    add_run(app),     add_time(app, timed),
                               add_push(app),    add_pull(app),    add_fetch(app),   add_share(app),
                               add_copy(app),    add_du(app),      add_list(app),    add_summary(app),
                               add_report(app),  add_history(app), add_budgets(app), add_accept(app),
                               add_inspect(app), add_diff(app),    add_verify(app),  add_gc(app),
                               add_pin(app),     add_unpin(app),   add_tag(app),     add_untag(app),
                               add_forget(app),  add_doctor(app)};
  try {
    app.parse(Arguments(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    options.json = false;
    return {.text = text.str()};
  } catch (const CLI::ParseError& failure) {
    options.json = wants_json;
    throw usage_error(app, failure, find_command_word(arguments));
  }
  Command& command = **std::ranges::find_if(commands, &Command::was_chosen);
  command.complete(options);
  Session session(options);
  return command.run(session);
}

Reply failure_reply(int exit_code, const std::string& message, const std::string& hint = "") {
  ci::console().report_error(message, hint);
  return {.json = {{"error", {{"message", mask_secrets(message)}, {"hint", mask_secrets(hint)}}}},
          .exit_code = exit_code};
}

Reply reply_to(Arguments arguments, GlobalOptions& options) {
  try {
    for (const auto& [name, value] : os::environment()) register_variable(name, value);
    return as_error([&] { return parse_and_run(std::move(arguments), options); });
  } catch (const Error& error) {
    return failure_reply(static_cast<int>(error.kind()), error.what(), error.hint());
  } catch (const Interrupted& interrupted) {
    return failure_reply(signal_exit_base + interrupted.signal,
                         "interrupted by " + os::signal_name(interrupted.signal));
  }
}

}  // namespace

int run_program(std::vector<std::string> arguments) {
  os::watch_signals();
  GlobalOptions options;
  Reply reply = reply_to(std::move(arguments), options);
  if (os::interruption() != 0) reply.exit_code = signal_exit_base + os::interruption();
  if (options.json) {
    Json object = {{"version", json_version}, {"exit_code", reply.exit_code}};
    for (auto& [key, value] : reply.json.items()) object[key] = std::move(value);
    reply.text = report::escape_json(object) + "\n";
  }
  // A reader such as `head` may leave early, but a full disk must not pass for a complete result.
  const bool is_written =
      os::write_stream(os::Stream::out, escape_ci_commands(reply.text)) && os::flush_stream(os::Stream::out);
  if (!is_written && errno != EPIPE) {
    const Error error = os::system_error("write to", "standard output");
    ci::console().report_error(error.what());
    return std::max(reply.exit_code, static_cast<int>(ErrorKind::failed));
  }
  return reply.exit_code;
}

}  // namespace tonnage::cli
