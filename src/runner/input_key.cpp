#include "runner/input_key.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/machine.hpp"

namespace tonnage::runner {
namespace {

// Lists and maps go in as JSON, so that no two different ones give the same text.
using Parts = std::map<std::string, std::string>;

constexpr const char* executables_part = "the set of executable inputs";

// Adds each file's digest to `parts`, and its time and inode to `stamps`.
void add_files(const InputFiles& listed, const os::Path& directory, Parts& parts, Parts& stamps) {
  std::vector<chunk::SourceFile> readable;
  for (const auto& [path, found] : listed.files) {
    if (found) readable.push_back({directory / path, *found});
  }
  const std::vector<chunk::ScannedFile> scanned = chunk::scan_files(std::move(readable));
  auto next = scanned.begin();
  std::vector<std::string> executables;
  for (const auto& [path, found] : listed.files) {
    const std::string name = "input " + printable(path);
    parts[name] = found ? (next++)->digest.hex() : "";
    if (!found) continue;
    stamps[name] = dump({found->modified, found->inode});
    // Of the mode, only what Git keeps counts: the rest follows each machine's umask.
    if ((found->mode & 0100) != 0) executables.push_back(name);
  }
  parts[executables_part] = dump(executables);
}

std::string run_fingerprint(const std::string& script, const matrix::Cell& cell, const Workspace& workspace) {
  constexpr std::size_t max_output = 64 * mib;
  os::Command command = workspace.shell(script);
  command.separate_streams = true;
  command.timeout = cell.settings.timeout;
  command.silence_timeout = cell.settings.silence_timeout;
  std::string output;
  std::string errors;
  const os::Outcome outcome = os::run(command, [&](os::Stream stream, std::string_view piece) {
    (stream == os::Stream::out ? output : errors) += piece;
    if (output.size() + errors.size() > max_output) {
      throw Error(ErrorKind::usage, "the fingerprint {} prints more than {}", quote(script),
                  format_size(max_output));
    }
  });
  if (outcome.ending == os::Ending::cancelled) throw Interrupted{outcome.code};
  if (!outcome.succeeded())
    throw FailedFingerprint{script, {.phase = "cache", .outcome = outcome, .tail = errors}};
  // Some programs print their version to standard error.
  return fmt::format("{} {}{}", output.size(), output, errors);
}

std::string describe_differences(const Parts& before, const Parts& after) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : after) {
    const auto old = before.find(name);
    if (old == before.end()) changes.push_back(name + " is new");
    if (old != before.end() && old->second != value) changes.push_back(name + " changed");
  }
  for (const auto& [name, value] : before) {
    if (!after.contains(name)) changes.push_back(printable(name) + " is gone");
  }
  return join_some(changes);
}

}  // namespace

Inputs read_inputs(const matrix::Cell& cell, const Workspace& workspace, const KeySetting& setting) {
  const matrix::Settings& settings = cell.settings;
  Parts parts = {{"the setup command", settings.setup},
                 {"the run command", settings.run},
                 {"the check command", settings.check},
                 {"the list of outputs", dump(settings.outputs)},
                 {"the model", cell.model},
                 {"the config", cell.config},
                 {"the platform", os::platform()},
                 {"the runner", dump({setting.runner_family, settings.runner})},
                 {"the list of secrets", dump(setting.secrets)},
                 {"the config file's place", setting.config_place}};
  // A hit is judged on its recorded figures, which hold only the numbers that were asked for then.
  for (const auto& [measure, limits] : settings.budget) {
    if (matrix::is_metric(measure)) parts["the metric " + measure];
  }
  for (const matrix::Need& need : settings.needs)
    parts["the needed cell " + need.text] = setting.needed_digests.at(need.cell);
  const os::Environment variables = environment_of(cell);
  for (const auto& [name, value] : settings.env) parts["variable " + name] = value;
  for (const std::string& name : settings.cache->env) {
    if (variables.contains(name)) parts["variable " + name] = variables.at(name);
  }
  InputFiles listed;
  for (const std::string& pattern : settings.cache->inputs) {
    InputFiles more = list_input_files(pattern, workspace.directory(), setting.excluded);
    listed.files.merge(more.files);
    listed.traces.merge(more.traces);
  }
  Inputs inputs{.traces = std::move(listed.traces)};
  add_files(listed, workspace.directory(), parts, inputs.state);
  for (const std::string& script : settings.cache->fingerprint) {
    parts["fingerprint " + quote(script)] = run_fingerprint(script, cell, workspace);
  }

  constexpr std::size_t shown_digits = 6;
  BinaryWriter all;
  for (const auto& [name, value] : parts) {
    const chunk::Digest digest = chunk::digest_of(bytes_of(value));
    all.text(name);
    all.number(digest);
    inputs.key.parts[mask_secrets(name)] = digest.hex().substr(0, shown_digits);
    // An export may well start with `chmod +x`.
    if (name != executables_part) inputs.state[name] += digest.hex();
  }
  inputs.key.digest = chunk::digest_of(bytes_of(all.written())).hex();
  return inputs;
}

std::string describe_changes(const Inputs& before, const Inputs& after) {
  if (std::string changes = describe_differences(before.state, after.state); !changes.empty()) return changes;
  for (const auto& [path, trace] : after.traces) {
    const auto old = before.traces.find(path);
    if (old != before.traces.end() && old->second.other_causes == trace.other_causes &&
        old->second.time != trace.time)
      return fmt::format("input {} changed, and changed back", printable(path));
  }
  return "";
}

std::string explain_miss(const ledger::InputKey& key, const std::optional<ledger::InputKey>& last) {
  if (!last) return "it has not been cached before";
  if (last->digest == key.digest) return "its cached outputs are no longer stored";
  const std::string changes = describe_differences(last->parts, key.parts);
  return changes.empty() ? "its inputs changed" : changes;
}

}  // namespace tonnage::runner
