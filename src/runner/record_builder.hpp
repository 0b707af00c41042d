// Fills in, announces and stores the record of a cell or of a timed command.
#pragma once

#include <functional>
#include <optional>

#include "diagnose/diagnosis.hpp"
#include "ledger/main_exports.hpp"
#include "runner/command_runner.hpp"
#include "runner/context.hpp"

namespace tonnage::runner {

class RecordBuilder {
public:
  RecordBuilder(const Context& context, const std::string& name, const std::string& model = "",
                const std::string& config = "");

  [[nodiscard]] ledger::Record& record() { return record_; }
  [[nodiscard]] const ledger::Record& record() const { return record_; }

  // The step named "export" gives the record its figures, and the check adds to its metrics.
  void add(const Step& step);

  // Calls `attempt` until it succeeds, fails for good, or the retries run out. The record then says
  // `passed`, or what went wrong.
  void attempt_with_retries(int retries, const std::function<std::optional<Diagnosis>()>& attempt);

  void fail(const Diagnosis& diagnosis);

  // Masks the finished record, and says on the console how it went. `how_to_repeat` ends the hint of a
  // failure.
  void conclude(const std::string& how_to_repeat = "");

  // Writes the concluded record, and on main its history.
  void save(const store::Store& store, const std::optional<formats::Composition>& composition = {});

private:
  const Context& context_;
  ledger::Record record_;
  std::string hint_;
};

}  // namespace tonnage::runner
