// A run as JUnit XML, for the test views of Jenkins, GitLab and their like.
#include <map>
#include <sstream>

#include <pugixml.hpp>

#include "base/text.hpp"
#include "report/escaping.hpp"
#include "report/summary.hpp"

namespace tonnage::report {
namespace {

void set_attribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = xml_lines(value).c_str();
}

void set_seconds(pugi::xml_node node, Seconds seconds) {
  set_attribute(node, "time", fmt::format("{:.3f}", seconds.count()));
}

// Says why a test case did not pass.
struct Verdict {
  const char* element = "";
  std::string type;
  std::string message;
  std::string text;
};

std::string findings_at(const ledger::Record& cell, ledger::Level level) {
  std::vector<std::string> messages;
  for (const ledger::Finding& finding : cell.findings) {
    if (finding.level == level) messages.push_back(finding.message);
  }
  return join(messages, "\n");
}

std::optional<Verdict> verdict_on(const ledger::Record& cell) {
  using ledger::Status;
  if (cell.failure) {
    return Verdict{"failure", cell.failure->cause, cell.failure->message,
                   fmt::format("{} (in {}, {})\n\n{}", cell.failure->signature, cell.failure->phase,
                               describe(cell.failure->baseline),
                               cell.log_tail.empty() ? join(cell.failure->evidence, "\n") : cell.log_tail)};
  }
  if (cell.status == Status::over_budget) {
    const std::string findings = findings_at(cell, ledger::Level::fail);
    return Verdict{"failure", name_of(cell.status), findings, findings};
  }
  if (cell.exported()) return std::nullopt;
  if (cell.status == Status::skipped) return Verdict{.element = "skipped", .message = cell.reason};
  return Verdict{"error", name_of(cell.status),
                 cell.status == Status::missing ? "never reported" : "cancelled"};
}

void add_properties(pugi::xml_node test, const ledger::Record& cell) {
  pugi::xml_node properties = test.append_child("properties");
  const auto add = [&](std::string_view name, const auto& value) {
    const pugi::xml_node property = properties.append_child("property");
    set_attribute(property, "name", name);
    set_attribute(property, "value", fmt::format("{}", value));
  };
  add("status", name_of(cell.status));
  if (!cell.runner.empty()) add("runner", cell.runner);
  if (cell.flaky) add("flaky", true);
  if (cell.budget_seconds) add("budget_seconds", cell.budget_seconds->count());
  if (cell.seconds > Seconds(0)) {
    add("cpu_seconds", cell.cpu_seconds.count());
    add("peak_rss_bytes", cell.peak_rss_bytes);
  }
  if (!cell.digest.empty()) add("bytes", cell.bytes);
  if (cell.stored) add("sent_bytes", cell.sent_bytes);
  for (const auto& [name, value] : cell.metrics) add("metric." + name, value);
  if (cell.baseline) add("baseline_run", cell.baseline->run);
  if (!cell.change.empty()) add("change", cell.change);
  for (const std::string& reason : unarmed_gates_of(cell)) add("not_checked", reason);
}

// Returns the name of the verdict's element, or "" if the cell passed.
std::string_view add_test_case(pugi::xml_node suite, const ledger::Record& cell, bool name_runner) {
  pugi::xml_node test = suite.append_child("testcase");
  set_attribute(test, "classname", cell.model.empty() ? cell.name : cell.model);
  set_attribute(test, "name", name_runner ? fmt::format("{} on {}", cell.name, cell.runner) : cell.name);
  set_seconds(test, cell.seconds);
  add_properties(test, cell);
  const std::optional<Verdict> verdict = verdict_on(cell);
  if (verdict) {
    const pugi::xml_node node = test.append_child(verdict->element);
    if (!verdict->type.empty()) set_attribute(node, "type", verdict->type);
    set_attribute(node, "message", verdict->message);
    if (!verdict->text.empty()) node.text() = xml_lines(verdict->text).c_str();
  }
  if (const std::string warnings = findings_at(cell, ledger::Level::warn); !warnings.empty())
    test.append_child("system-out").text() = xml_lines(warnings).c_str();
  return verdict ? verdict->element : "";
}

}  // namespace

std::string as_junit(const Summary& summary) {
  pugi::xml_document document;
  pugi::xml_node suites = document.append_child("testsuites");
  pugi::xml_node suite = suites.append_child("testsuite");
  // Viewers follow a test across runs by its name, so the name includes the runner only to tell cells apart.
  std::map<std::string_view, int> cases_of_name;
  for (const ledger::Record& cell : summary.cells) ++cases_of_name[cell.name];
  std::map<std::string_view, int> verdicts;
  Seconds total{};
  for (const ledger::Record& cell : summary.cells) {
    ++verdicts[add_test_case(suite, cell, cases_of_name[cell.name] > 1)];
    total += cell.seconds;
  }
  for (const std::string& problem : summary.damage) {
    pugi::xml_node test = suite.append_child("testcase");
    set_attribute(test, "classname", "tonnage");
    set_attribute(test, "name", fmt::format("damaged record {}", ++verdicts["damage"]));
    set_attribute(test.append_child("error"), "message", problem);
    ++verdicts["error"];
  }
  for (pugi::xml_node node : {suites, suite}) {
    node.append_attribute("name") = "tonnage";
    node.append_attribute("tests") = summary.cells.size() + summary.damage.size();
    node.append_attribute("failures") = verdicts["failure"];
    node.append_attribute("errors") = verdicts["error"];
    if (node == suite) node.append_attribute("skipped") = verdicts["skipped"];
    set_seconds(node, total);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace tonnage::report
