// What people type, what a CI provides, and what commands print.
#include "base/text.hpp"

#include <cmath>
#include <cstdlib>

#include "base/secret_patterns.hpp"
#include "base/secrets.hpp"
#include "ci/job.hpp"
#include "diagnose/diagnosis.hpp"
#include "matrix/cells.hpp"
#include "runner/markers.hpp"
#include "runner/metrics_file.hpp"
#include "subject.hpp"

namespace tonnage::fuzz {
namespace {

constexpr const char* sample_project = R"(store: s3://bucket/prefix
models: [tiny, owner/large]
secrets: [HF_TOKEN]
run: python export.py
setup: make
check: |
  python check.py
outputs: ["*.pte"]
env: &common {LEVEL: 3.10, FLAG: OFF}
requires: {programs: [python], env: [HOME]}
cache: {inputs: [src], fingerprint: [pip freeze], env: [CC]}
budget: {time: {warn: auto, fail: 20m}, memory: 2GiB, size: none, metrics: {error: 0.5}}
buffer: {percent: 20, at_least: 10s}
configs:
  cpu: {timeout: 1h30m, silence_timeout: none, retries: 2, except: [tiny]}
  gpu:
    env: {<<: *common, DEVICE: cuda}
    models: ["owner/*"]
    runner: large
overrides:
  - {model: tiny, config: gpu, skip: too small}
  - {runner_class: "x86*", upload: false, regression: fail}
failures:
  prefix: "FAILED:"
  patterns: [{cause: licence, match: "licen[cs]e", transient: true}]
)";

constexpr const char* sample_traceback = R"(Traceback (most recent call last):
  File "/tmp/export.py", line 3, in <module>
ConnectionError: Connection reset by peer at 2027-01-02T03:04:05Z, 0x7f00
The above exception was the direct cause of the following exception:
Traceback (most recent call last):
  File "model.py", line 9
torch.OutOfMemoryError: CUDA out of memory
Traceback (most recent call last):
subprocess.CalledProcessError: returned 1
)";

constexpr const char* sample_event = R"({"repository":{"default_branch":"main"},"pull_request":{"number":7,
"head":{"sha":"0a","repo":{"full_name":"a/b","fork":true}},"base":{"repo":{"full_name":"c/b"}}}})";

void check_project(std::string_view input) {
  const auto expanded = accepted(ErrorKind::usage, [&] {
    return matrix::expand(matrix::parse_project(std::string(input), "tonnage.yaml"), "x86_64");
  });
  if (!expanded) return;
  for (const matrix::Cell& cell : expanded->cells)
    require(is_printable(cell.name), "a cell's name is printable");
}

void check_values(std::string_view input) {
  const std::string text(input);
  if (const auto duration = accepted(ErrorKind::usage, [&] { return parse_duration(text); })) {
    require(*duration >= Seconds(0) && !format_duration(*duration).empty(), "a duration can be shown");
  }
  if (const auto size = accepted(ErrorKind::usage, [&] { return parse_size(text); })) format_size(*size);
  if (const auto time = parse_timestamp(text)) format_timestamp(*time);
  if (const auto shard = accepted(ErrorKind::usage, [&] { return matrix::parse_shard(text); })) {
    require(shard->number >= 1 && shard->number <= shard->count, "a shard is one of its count");
  }
  accepted(ErrorKind::usage, [&] { return matrix::parse_timeout(text); });
  for (const std::string_view measure : {"time", "size", "error"}) {
    matrix::Bounds bounds;
    accepted(ErrorKind::usage, [&] { return matrix::set_ceiling(bounds, measure, text), true; });
    accepted(ErrorKind::usage, [&] { return matrix::set_bound(bounds, measure, "max_drop", text), true; });
    for (const auto& [bound, limit] : bounds) {
      require(std::isfinite(limit.value.value_or(0)), "a limit is finite");
      format_limit(measure, limit);
    }
  }
}

void check_printable(std::string_view input) {
  const std::string shown = printable(input);
  require(std::ranges::none_of(shown, [](unsigned char c) { return std::iscntrl(c) != 0; }),
          "no control character is shown");
  require(is_printable(shown), "what is printable stays as it is");
  // The JSON writer is an independent judge of UTF-8, and throws on anything else.
  std::ignore = Json(shown).dump();
  is_secret_variable(input, input);
  find_credential(input);
  require(escape_ci_commands(escape_ci_commands(input)) == escape_ci_commands(input),
          "no workflow command is left");
  shell_word(input);
}

// A line whose bytes are the sizes of the pieces, then the stream.
void check_masker(std::string_view input) {
  // Fixed, because a registered secret is never forgotten. They overlap themselves and each other.
  constexpr std::string_view secrets = "ababab\nabcdef\ncdefgh\nabcdefabcdefx";
  register_secret(secrets);
  const auto [sizes, stream] = split_first_line(input);
  SecretMasker masker(Masking::values);
  std::string shown;
  std::string_view rest = stream;
  for (const unsigned char size : sizes) {
    const std::string_view piece = rest.substr(0, size % 16);
    shown += masker.feed(piece);
    rest.remove_prefix(piece.size());
  }
  shown += masker.feed(rest);
  shown += masker.finish();
  require(shown == masker.finish(stream), "masking does not depend on where a stream is divided");
  for (const std::string_view secret : split(secrets, '\n')) {
    require(shown.find(secret) == std::string::npos, "no secret is shown");
  }
}

// An exit code, then the output.
void check_diagnosis(std::string_view input) {
  if (input.empty()) return;
  const diagnose::Step step{.phase = "export",
                            .outcome = {.code = static_cast<unsigned char>(input[0])},
                            .tail = std::string(input.substr(1))};
  require(std::ranges::all_of(diagnose::visible_lines(step.tail), is_printable),
          "visible lines are printable");
  const diagnose::Diagnosis diagnosis =
      diagnose::diagnose_step(step, {}, {.patterns = {{"licence", "licen[cs]e"}}});
  require(!diagnosis.cause.empty() && is_printable(diagnosis.message),
          "every failure is explained in one line");
  require(is_printable(diagnose::signature_of(diagnosis, "model", "cpu")),
          "a signature is one printable line");
}

void check_markers(std::string_view input) {
  runner::Markers markers({"error", "tokens/s"});
  for (const std::string_view line : split(input, '\n')) markers.read_line(line);
  ledger::Figures figures;
  markers.finish(figures);
  for (const auto& [name, value] : figures.metrics) require(std::isfinite(value), "a metric is finite");
  for (const ledger::Section& section : figures.sections)
    require(is_printable(section.name), "a section's name is printable");
}

void check_metrics_file(std::string_view input) {
  best_effort([&] {
    for (const auto& [name, value] : runner::parse_metrics_file(std::string(input)).metrics)
      require(std::isfinite(value) && is_printable(name), "a metric is finite, and its name printable");
  });
}

void check_github_event(std::string_view input) {
  set_file_variable("GITHUB_EVENT_PATH", input);
  ::setenv("GITHUB_ACTIONS", "true", 1);
  ::setenv("GITHUB_EVENT_NAME", "pull_request_target", 1);
  ::setenv("GITHUB_REF", "refs/heads/main", 1);
  require(ci::detect_job().scope != "main", "no payload makes a pull request trusted");
}

}  // namespace

std::vector<Subject> text_subjects() {
  return {
      {check_project, {sample_project, "models: a\nconfigs: {b: {run: c}}"}},
      {check_values, {"1h30m", "0.5 seconds", "48GiB", "2027-01-02T03:04:05.000006Z", "2/4", "auto", "1e-3"}},
      {check_printable, {"HF_TOKEN", "it's \xc3\xa9\xf0\x9f\x98\x80\x1b\xed\xa0\x80\xff"}},
      {check_masker, {"3141\nxabababab abcdefgh abcdefabcdefx"}},
      {check_diagnosis,
       {std::string("\x01") + sample_traceback, "\x7fsh: 1: cmake: not found\n",
        "\x89\x1b[31m10%\r100%\x1b[0m\nNo space left on device\n"}},
      {check_markers, {"::group::lower\n\"error\": -1,234.5e-3\n::endgroup::\ntokens/s=12\n"}},
      {check_metrics_file, {"# top\naccuracy = 0.9\r\n", R"({"a": 1e-3, "a": [2]})"}},
      {check_github_event, {sample_event}},
  };
}

}  // namespace tonnage::fuzz
