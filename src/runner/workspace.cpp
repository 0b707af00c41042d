#include "runner/workspace.hpp"

#include "base/text.hpp"
#include "os/directory.hpp"
#include "store/format/keys.hpp"
#include "store/local/target.hpp"

namespace tonnage::runner {
namespace {

constexpr std::string_view outputs_prefix = ".tonnage-out-";
constexpr std::string_view temporary_prefix = "tng-";

// Compilers put temporary paths into symbol names, and a socket's path holds only 108 bytes.
os::Path short_temporary_directory() {
  constexpr std::size_t longest = 32;
  const auto preferred = os::env("TMPDIR");
  return preferred && preferred->starts_with('/') && preferred->size() <= longest && os::info(*preferred)
             ? *preferred
             : "/tmp";
}

os::Path created(const os::Path& directory) {
  try {
    os::make_directories(directory);
  } catch (const Error& error) {
    throw error.with_hint("set TONNAGE_STATE_DIR to a directory that can be written");
  }
  return std::filesystem::absolute(directory);
}

}  // namespace

os::Scratch make_outputs_scratch(const os::Path& parent) {
  return {created(parent), outputs_prefix};
}

os::Scratch make_temporary_scratch() {
  return {short_temporary_directory(), temporary_prefix};
}

Workspace::Workspace(const matrix::Cell& cell, os::Path directory, const os::Path& parent)
    : cell_(cell),
      directory_(std::move(directory)),
      outputs_(make_outputs_scratch(parent)),
      temporary_(make_temporary_scratch()) {
  os::make_directories(out());
  os::make_directories(temporary());
}

void Workspace::sweep(const os::Path& parent) {
  best_effort([&] { os::Scratch::claim_abandoned(parent, outputs_prefix); });
  best_effort([&] { os::Scratch::claim_abandoned(short_temporary_directory(), temporary_prefix); });
}

os::Command Workspace::shell(const std::string& script) const {
  os::Environment variables = environment_of(cell_);
  variables["OUT"] = out();
  if (!cell_.settings.env.contains("TMPDIR")) variables["TMPDIR"] = temporary();
  // bash is looked up on tonnage's own PATH, because the cell may have replaced its PATH.
  const std::string bash = os::find_program("bash", {}).value_or("bash");
  return {.arguments = {bash, "-e", "-o", "pipefail", "-c", "--", script, "bash"},
          .directory = directory_,
          .environment = variables};
}

os::Path Workspace::metrics_file() const {
  return cell_.settings.env.contains("METRICS") ? "" : temporary_.path() / "metrics";
}

std::vector<std::string> Workspace::move_outputs(const store::Source& outputs, const os::Path& destination) {
  const auto move = [&] {
    std::vector<const store::Entry*> renamed;
    std::vector<std::string> others = store::Target(destination, outputs.tree).others();
    os::make_directories(destination);
    os::set_mode(out(), 0700);
    for (const store::Entry& entry : outputs.tree.entries) {
      const os::Path from = out() / entry.path;
      if (entry.type == store::EntryType::directory) {
        os::set_mode(from, entry.mode | 0700);
        os::make_real_directory(destination / entry.path);
      } else if (entry.type == store::EntryType::file && std::filesystem::is_symlink(from)) {
        // A linked file is copied before any rename, because it may point at another output by its absolute
        // path.
        os::copy_file(from, destination / entry.path);
      } else {
        renamed.push_back(&entry);
      }
    }
    for (const store::Entry* entry : renamed) os::rename(out() / entry->path, destination / entry->path);
    return others;
  };
  try {
    return as_error(move);
  } catch (const Error& error) {
    outputs_.abandon();
    throw error.with_hint("until the next run, what was not moved is in {}", quote(out().native()));
  }
}

os::Environment environment_of(const matrix::Cell& cell) {
  os::Environment variables = os::environment();
  for (const auto& [name, value] : cell.settings.env) variables[name] = value;
  variables["MODEL"] = cell.model;
  variables["CONFIG"] = cell.config;
  return variables;
}

os::Path path_of_name(const std::string& name) {
  constexpr std::size_t longest = 200;
  os::Path path;
  for (const std::string_view part : split(name, '/')) {
    const bool is_plain = !part.empty() && part != "." && part != ".." && part.size() <= longest;
    path /= is_plain ? std::string(part) : "_" + store::keys::segment(part);
  }
  return path;
}

os::Path log_path(const os::Path& state_directory, const std::string& name) {
  return state_directory / "logs" / (path_of_name(name) += ".log");
}

std::vector<std::string> missing_variables(const matrix::Cell& cell) {
  std::vector<std::string> names = cell.settings.required_env;
  if (names.empty()) return names;
  os::Environment variables = environment_of(cell);
  std::erase_if(names, [&](const std::string& name) { return !variables[name].empty(); });
  return names;
}

std::vector<std::string> missing_programs(const matrix::Cell& cell, const os::Path& directory) {
  std::vector<std::string> programs = cell.settings.required_programs;
  if (programs.empty()) return programs;
  const os::Command command{.directory = directory, .environment = environment_of(cell)};
  std::erase_if(programs,
                [&](const std::string& program) { return os::find_program(program, command).has_value(); });
  return programs;
}

}  // namespace tonnage::runner
