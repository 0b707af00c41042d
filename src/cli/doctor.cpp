#include <fmt/format.h>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "ledger/history.hpp"
#include "os/directory.hpp"
#include "runner/workspace.hpp"
#include "store/upkeep/probe.hpp"

namespace tonnage::cli {
namespace {

// Every check runs, whatever the earlier ones found.
class Checklist {
public:
  void pass(const std::string& name, const std::string& detail) { add(name, "ok", detail); }
  void warn(const std::string& name, const std::string& detail) { add(name, "warning", detail); }

  void fail(const std::string& name, const Error& error) {
    add(name, "failed", error.what() + (error.hint().empty() ? "" : "\nhint: " + error.hint()));
    reply_.exit_code = std::max(reply_.exit_code, static_cast<int>(error.kind()));
  }

  // Returns whether `check`, which describes what it found, got through.
  bool attempt(const std::string& name, const std::function<std::string()>& check) {
    try {
      pass(name, check());
      return true;
    } catch (const Error& error) {
      fail(name, error);
      return false;
    }
  }

  [[nodiscard]] const Reply& reply() const { return reply_; }

private:
  void add(const std::string& name, const std::string& status, const std::string& detail) {
    constexpr int indent = 28;
    const std::string masked = mask_secrets(detail);
    reply_.text += fmt::format("{:<9}{:<19}{}\n", status, name,
                               fmt::join(split(masked, '\n'), "\n" + std::string(indent, ' ')));
    reply_.json["checks"].push_back({{"name", name}, {"status", status}, {"detail", masked}});
  }

  Reply reply_;
};

void check_requirements(Checklist& checks, const std::vector<matrix::Cell>& cells,
                        const os::Path& directory) {
  // Both maps give the cells that need each missing thing.
  std::map<std::string, std::vector<std::string>> programs;
  std::map<std::string, std::vector<std::string>> variables;
  for (const matrix::Cell& cell : cells) {
    const std::vector<std::string> unset = runner::missing_variables(cell);
    for (const std::string& name : unset) variables[name].push_back(cell.name);
    if (!unset.empty()) continue;
    for (const std::string& name : runner::missing_programs(cell, directory))
      programs[name].push_back(cell.name);
  }
  for (const auto& [name, needing] : programs) {
    checks.fail("programs", Error(ErrorKind::failed, "{} was not found, and is required by {}", quote(name),
                                  join_some(needing, 3)));
  }
  if (programs.empty()) checks.pass("programs", "every required one was found");
  for (const auto& [name, needing] : variables) {
    checks.warn("variables", fmt::format("{} is not set, which skips {}", name, join_some(needing, 3)));
  }
}

void check_rights(Checklist& checks, const store::Store& store) {
  for (const auto& [name, refusal] : store::probe_rights(store)) {
    if (!refusal) {
      checks.pass(name, "allowed");
    } else if (name == "delete" || name == "conditional write") {
      checks.warn(name, fmt::format("{}\npush and pull work without it, and gc does not", refusal->what()));
    } else {
      checks.fail(name, *refusal);
    }
  }
}

std::string describe_disk(const os::Path& directory,
                          const std::map<std::string, ledger::LastResult>& last_results) {
  if (!os::is_writable(directory)) {
    throw Error(ErrorKind::failed, "{} cannot be written, and outputs and logs go there",
                quote(directory.native()))
        .with_hint("set TONNAGE_STATE_DIR to a directory that can");
  }
  const std::uint64_t available = os::free_space(directory);
  for (const auto& [name, last] : last_results) {
    if (last.bytes <= available) continue;
    throw Error(ErrorKind::failed, "{} free, and {} last wrote {}", format_size(available), name,
                format_size(last.bytes));
  }
  return fmt::format("{} free for {}", format_size(available), printable(directory.native()));
}

class Doctor final : public Command {
public:
  explicit Doctor(CLI::App& app)
      : Command(app, "doctor", "Check the config, programs, disk, credentials and store rights",
                "tonnage doctor --configs cuda_int4") {
    filter_options(filter_);
  }

  Reply run(Session& session) override {
    Checklist checks;
    std::vector<matrix::Cell> cells;
    const bool readable = checks.attempt("config", [&]() -> std::string {
      if (!session.project() || session.project()->configs.empty())
        return "no cells; push, pull and time need none";
      cells = session.cells(filter_, session.runner().name);
      const std::size_t skipped = std::erase_if(cells, std::mem_fn(&matrix::Cell::is_skipped));
      return fmt::format("{}: {}, {} skipped", session.config_file().native(), count_of(cells.size(), "cell"),
                         skipped);
    });
    if (!readable) return checks.reply();
    if (!cells.empty()) check_requirements(checks, cells, session.project()->directory);

    std::map<std::string, ledger::LastResult> last_results;
    checks.attempt("credentials", [&] {
      return backend::open(session.store_location(), Session::access())->credential_source().description;
    });
    const bool reachable = checks.attempt("store", [&] {
      const store::Store& store = session.store();
      if (store.is_published())
        return printable(store.location()) + ", on a web server, which can only be read";
      last_results = ledger::read_last_results(store, matrix::names_of(cells));
      return fmt::format("{}, as scope {}{}", printable(store.location()), store.scope(),
                         store.exists() ? "" : "; the first write creates it");
    });
    if (reachable && !session.store().is_published()) check_rights(checks, session.store());
    checks.attempt("disk", [&] { return describe_disk(session.state_directory(), last_results); });
    return checks.reply();
  }

private:
  matrix::Filter filter_;
};

}  // namespace

CommandPointer add_doctor(CLI::App& app) {
  return std::make_unique<Doctor>(app);
}

}  // namespace tonnage::cli
