#include "diagnose/diagnosis.hpp"

#include <csignal>
#include <ranges>
#include <system_error>

#include <re2/re2.h>

#include "base/text.hpp"
#include "os/signals.hpp"

namespace tonnage::diagnose {
namespace {

// Shells exit with 127 when they cannot find a program, and with 128 + N when it dies of signal N.
constexpr int shell_not_found = 127;
constexpr int shell_signal_base = 128;

struct KnownError {
  std::string_view cause;
  std::string_view hint;
  bool transient;
  RE2 regex;
  bool has_fixed_signature = false;  // all matches get one signature, whichever file or model they name
};

// The first match on a line wins, so a gated model's error must come before the HTTP errors.
const std::array<KnownError, 7>& known_errors() {
  static const std::array<KnownError, 7> known{{
      {"library_not_found", "install it, or add its directory to LD_LIBRARY_PATH", false,
       RE2("cannot open shared object file")},
      {"not_started", "check the script's #! line, and that it has no Windows line ends", false,
       RE2("bad interpreter|cannot execute: required file not found")},
      {"disk_full", "free some space, or use a runner with a larger disk", false,
       RE2("(?i)no space left on device|disk quota exceeded|not enough free disk space"), true},
      {"out_of_memory", "use a runner with more memory", false,
       RE2(R"((?i)MemoryError|out of memory|std::bad_alloc|can(?:not|'t) allocate|memory exhausted|DefaultCPUAllocator|Killed signal terminated program)"),
       true},
      {"gated_model", "accept the model's terms on its page, and give the job a token such as HF_TOKEN",
       false, RE2("(?i)GatedRepoError|gated repo|access to model .* is restricted"), true},
      {"missing_model", "check the model's name; a private one needs a token such as HF_TOKEN", false,
       RE2(R"((?i)(?:Repository|Revision|\bEntry|RemoteEntry) ?Not ?Found|not a valid model identifier)"),
       true},
      {"network", "", true,
       RE2(R"((?i)connection ?(?:reset|refused|aborted|timed out|error)|(?:read|connect|operation) ?timed? ?out|)"
           R"(could ?n.t (?:connect|resolve)|failed to connect|name resolution|name or service not known|)"
           R"(network is unreachable|HTTP/2 (?:stream|framing)|HTTP2 framing|RPC failed|IncompleteRead|)"
           R"(RemoteDisconnected|transfer closed with|early EOF|TimeoutError: timed out|ChunkedEncodingError|LocalEntryNotFoundError|max retries exceeded|)"
           R"(\b(?:429|50[0234]):? (?:client error|server error|too many|internal server|bad gateway|service unav|gateway time)|)"
           R"(returned error: (?:429|50[0234]))")},
  }};
  return known;
}

std::optional<Diagnosis> from_ending(const Step& step, const matrix::Settings& settings) {
  const os::Outcome& outcome = step.outcome;
  if (outcome.ending == os::Ending::timed_out) {
    return Diagnosis{.cause = "timeout",
                     .message = fmt::format("it hit its {} timeout", format_duration(*settings.timeout)),
                     .hint = "raise `timeout` if it needs longer",
                     .timed_out = true,
                     .identity = step.phase};
  }
  if (outcome.ending == os::Ending::silence_timed_out) {
    return Diagnosis{
        .cause = "no_output",
        .message = fmt::format("it printed nothing for {}", format_duration(*settings.silence_timeout)),
        .hint = "raise `silence_timeout` if it works quietly for that long",
        .transient = true,
        .timed_out = true,
        .identity = step.phase};
  }
  if (outcome.ending == os::Ending::not_found) return program_not_found(step.phase, step.program);
  if (outcome.ending != os::Ending::not_started) return std::nullopt;
  const std::string reason =
      outcome.code == ENOENT ? "the interpreter on its #! line was not found; does it have Windows line ends?"
                             : std::generic_category().message(outcome.code);
  return Diagnosis{.cause = "not_started",
                   .message = fmt::format("cannot run {}: {}", quote(step.program), reason)};
}

std::optional<int> fatal_signal(const os::Outcome& outcome) {
  constexpr int last_ordinary_signal = 31;
  if (outcome.ending == os::Ending::signalled) return outcome.code;
  const int signal = outcome.code - shell_signal_base;
  return signal > 0 && signal <= last_ordinary_signal ? std::optional(signal) : std::nullopt;
}

std::optional<Diagnosis> from_user_patterns(const Lines& lines, const matrix::FailureRules& rules) {
  for (const matrix::FailurePattern& pattern : rules.patterns) {
    const RE2 regex(pattern.regex);
    for (const std::string& line : std::views::reverse(lines)) {
      if (!RE2::PartialMatch(line, regex)) continue;
      return Diagnosis{.cause = pattern.cause,
                       .message = std::string(trim(line)),
                       .evidence = {line},
                       .transient = pattern.transient};
    }
  }
  return std::nullopt;
}

std::optional<Diagnosis> from_missing_program(const Step& step, const Lines& lines) {
  static const RE2 not_found_message(
      R"(['‘]?([^\s:'‘’]+)['’]?: (?:command not found|not found|No such file or directory)$)");
  for (const std::string& line : std::views::reverse(lines)) {
    std::string program;
    // A script without -e goes on after a missing program, and often fails because of it on its next line.
    const bool is_final_error =
        &line == &lines.back() && (line.ends_with("command not found") || line.starts_with("make"));
    const bool counts = (step.outcome.code == shell_not_found || is_final_error) &&
                        line.find("shared object") == std::string::npos &&
                        !line.ends_with("required file not found");
    if (!counts || !RE2::PartialMatch(line, not_found_message, &program)) continue;
    Diagnosis diagnosis = program_not_found(step.phase, program);
    diagnosis.evidence = {line};
    return diagnosis;
  }
  return std::nullopt;
}

std::optional<Diagnosis> from_known_errors(const ErrorOutput& output) {
  static const RE2 warning_or_retry(R"((?i)warning\b|\bretrying\b)");
  static const RE2 still_failing("(?i)error|fatal|fail|exit|exception");
  // pip reports an unreachable index only in warnings, and then blames the package.
  const bool warnings_count =
      !output.lines.empty() && output.lines.back().starts_with("ERROR: No matching distribution");
  // A transient fault is to blame only if nothing but errors came after it.
  bool went_on = false;
  for (const std::string& line : std::views::reverse(output.lines)) {
    const bool may_be_transient = !went_on;
    went_on = went_on || (output.exception.empty() && !RE2::PartialMatch(line, still_failing));
    if (!warnings_count && line != output.exception && RE2::PartialMatch(line, warning_or_retry)) continue;
    for (const KnownError& known : known_errors()) {
      if ((known.transient && !may_be_transient) || !RE2::PartialMatch(line, known.regex)) continue;
      return Diagnosis{.cause = std::string(known.cause),
                       .message = std::string(trim(line)),
                       .evidence = line == output.exception ? output.evidence : Lines{line},
                       .hint = std::string(known.hint),
                       .transient = known.transient,
                       .identity = known.has_fixed_signature ? std::optional<std::string>("") : std::nullopt};
    }
  }
  return std::nullopt;
}

Diagnosis find_cause(const Step& step, const Lines& lines, const matrix::Settings& settings,
                     const matrix::FailureRules& rules) {
  if (step.outcome.succeeded() && step.metrics_error)
    return {
        .cause = "bad_metrics", .message = step.metrics_error->what(), .hint = step.metrics_error->hint()};
  if (auto found = from_ending(step, settings)) return *found;
  const std::optional<int> signal = fatal_signal(step.outcome);
  if (step.kernel_killed_for_memory && signal == SIGKILL) {
    return {.cause = "out_of_memory",
            .message = fmt::format("the kernel killed it for want of memory, at {}",
                                   format_size(step.outcome.peak_memory)),
            .hint = "use a runner with more memory",
            .identity = ""};
  }
  if (auto found = from_user_patterns(lines, rules)) return *found;
  const ErrorOutput output = find_error_output(lines, !signal && step.outcome.code != shell_not_found);
  if (auto found = from_missing_program(step, output.lines)) return *found;
  // A signal is never blamed on the network, whatever was printed before it.
  if (auto found = from_known_errors(output); found && !(signal && found->transient)) return *found;
  if (signal) {
    return {.cause = "signal",
            .message = "it was ended by " + os::signal_name(*signal),
            .hint = signal == SIGKILL ? "SIGKILL often means that the machine ran out of memory" : ""};
  }
  if (!output.exception.empty())
    return {.cause = "python_exception", .message = output.exception, .evidence = output.evidence};
  // Skip indented lines, because a compiler quotes the source after its error.
  const auto backwards = std::views::reverse(output.lines);
  auto last_unindented =
      std::ranges::find_if(backwards, [](const std::string& line) { return !line.starts_with(' '); });
  if (last_unindented == backwards.end()) last_unindented = backwards.begin();
  const std::string last =
      last_unindented == backwards.end() ? "" : fmt::format(": {}", trim(*last_unindented));
  return {.cause = "exit_code",
          .message = fmt::format("it exited with code {}{}", step.outcome.code, last),
          .identity = fmt::format("status_{}{}", step.outcome.code, last)};
}

}  // namespace

Diagnosis diagnose_step(const Step& step, const matrix::Settings& settings,
                        const matrix::FailureRules& rules) {
  constexpr std::size_t evidence_lines = 3;
  constexpr std::size_t recorded_lines = 40;
  const Lines lines = visible_lines(step.tail);
  Diagnosis diagnosis = find_cause(step, lines, settings, rules);
  diagnosis.phase = step.phase;
  if (diagnosis.evidence.empty()) diagnosis.evidence = last_lines(lines, evidence_lines);
  diagnosis.log_tail = last_lines(lines, recorded_lines);
  return diagnosis;
}

Diagnosis diagnosis_of(const Error& error, const std::string& cause, const std::string& phase) {
  return {.cause = cause, .phase = phase, .message = error.what(), .hint = error.hint()};
}

Diagnosis program_not_found(const std::string& phase, const std::string& program) {
  return {.cause = "program_not_found",
          .phase = phase,
          .message = fmt::format("the program {} was not found", quote(program)),
          .hint = contains(program, ' ') ? "a program and its arguments must be separate words"
                                         : "install it, or add its directory to PATH",
          .identity = printable(program)};
}

}  // namespace tonnage::diagnose
