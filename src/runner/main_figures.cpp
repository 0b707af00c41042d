#include "runner/main_figures.hpp"

#include "base/text.hpp"
#include "gate/gate.hpp"

namespace tonnage::runner {
namespace {

// A metric with nothing but floors shows the value that those judge.
std::map<std::string, double> shown_metrics(const ledger::Figures& figures, const matrix::Budget& budget) {
  const auto is_ceiling = [](matrix::Bound bound, const matrix::Limit& /*limit*/) {
    return matrix::is_ceiling(bound);
  };
  std::map<std::string, double> shown;
  for (const auto& [name, value] : figures.metrics) {
    const auto limits = budget.find(name);
    const bool has_only_floors = limits != budget.end() && limits->second.has_any(std::not_fn(is_ceiling)) &&
                                 !limits->second.has_any(is_ceiling);
    shown[name] = *measured(figures, name, has_only_floors);
  }
  return shown;
}

std::string describe_placement(ledger::Placement placement, const ci::Ancestry& ancestry) {
  if (placement == ledger::Placement::up_to_base || ancestry.commits.empty()) return "";
  const std::string base = printable(abbreviate(ancestry.commits.front()));
  if (placement == ledger::Placement::after_base)
    return fmt::format("main has no good export up to the base {}, so the baseline is its oldest since",
                       base);
  return fmt::format("no export of main could be placed before the base {}, so the baseline is the newest",
                     base);
}

void add_note(ledger::Record& record, const std::string& measure, const std::string& message) {
  record.findings.push_back({.kind = "baseline", .measure = measure, .message = message});
}

void note_accepted_figures(ledger::Record& record, const MainFigures& main) {
  for (const auto& [measure, figure] : record.accepted) {
    if (!measured(record, measure)) {
      add_note(record, measure,
               fmt::format("`accept` names {}, which is not a metric of this cell", quote(measure)));
    } else if (main.stand_in(record.accepted, measure)) {
      add_note(record, measure,
               fmt::format("{} is compared with the accepted {}, in place of main's", printable(measure),
                           matrix::format_amount(measure, figure)));
    }
  }
}

}  // namespace

std::vector<ledger::Sample> MainFigures::samples() const {
  return series ? series->baseline() : std::vector<ledger::Sample>();
}

std::optional<double> MainFigures::stand_in(const ledger::AcceptedFigures& accepted,
                                            const std::string& measure) const {
  if (!accepted.contains(measure)) return std::nullopt;
  if (!matrix::depends_on_the_machine(measure))
    return baseline ? ledger::newly_accepted(accepted, measure, *baseline) : std::nullopt;
  const std::vector<ledger::Sample> counted = samples();
  return counted.empty() ? std::nullopt : ledger::newly_accepted(accepted, measure, counted.back());
}

MainFigures read_main_figures(const store::Store& store, const ledger::Record& record,
                              const Context& context) {
  const std::string& name = record.name;
  const auto or_warn = [&](std::string_view what, const auto& read) -> std::optional<decltype(read())> {
    try {
      return read();
    } catch (const Error& error) {
      context.observer.warn(fmt::format("{} is judged without its {}: {}", name, what, error.what()));
      return std::nullopt;
    }
  };
  MainFigures main;
  std::optional<ledger::MainExports> all;
  store.in_parallel(
      {[&] {
         main.series =
             or_warn("history", [&] { return ledger::read_series(store, name, context.runner.name); });
       },
       [&] { all = or_warn("baseline", [&] { return ledger::read_main_exports(store, name); }); }});
  main.are_exports_readable = all.has_value();
  if (all && main.series) all->extend_with(*main.series);
  if (!all || all->exports.empty()) return main;

  ledger::BaselineQuery query{context.runner.name, context.runner.family};
  query.timed = record.model.empty();
  if (store.scope() == store::main_scope) {
    query.own_order = record.provenance.order();
  } else {
    query.ancestry = context.ancestry.get();
  }
  const auto [baseline, placement, later_failure] = all->choose_baseline(query);
  if (baseline == nullptr) return main;
  main.baseline = *baseline;
  if (later_failure != nullptr) main.later_failure = *later_failure;
  main.caveat = describe_placement(placement, query.ancestry);
  if (all->compositions.contains(baseline->composition))
    main.composition = all->compositions.at(baseline->composition);
  return main;
}

void relate_to_main(ledger::Record& record, const matrix::Settings& settings, const MainFigures& main,
                    const std::optional<formats::Composition>& composition) {
  record.metrics = shown_metrics(record, settings.budget);
  record.accepted = settings.accept;
  note_accepted_figures(record, main);
  if (!main.caveat.empty()) add_note(record, "", main.caveat);
  if (!main.baseline) return;
  const ledger::MainExport& from = *main.baseline;
  record.baseline = {from.run,    from.commit, from.runner,
                     from.digest, from.bytes,  shown_metrics(from, settings.budget)};
  if (const std::vector<ledger::Sample> samples = main.samples(); !samples.empty()) {
    record.baseline->seconds = Seconds(gate::recent_median(history_of(samples, matrix::time_measure)));
    record.baseline->peak_rss_bytes = gate::recent_median(history_of(samples, matrix::memory_measure));
  }
  if (main.composition && composition)
    record.change = formats::explain_change(*main.composition, *composition);
}

std::optional<double> measured(const ledger::Figures& figures, std::string_view measure, bool lowest) {
  if (measure == matrix::time_measure) return figures.seconds.count();
  if (measure == matrix::memory_measure) return figures.peak_rss_bytes;
  if (measure == matrix::size_measure) return figures.bytes;
  if (!figures.metrics.contains(std::string(measure))) return std::nullopt;
  const ledger::MetricRange range = figures.range_of(std::string(measure));
  return lowest ? range.min : range.max;
}

std::vector<double> history_of(const std::vector<ledger::Sample>& samples, std::string_view measure) {
  std::vector<double> values;
  for (const ledger::Sample& sample : samples) {
    if (const auto value = measured(sample, measure)) values.push_back(*value);
  }
  return values;
}

}  // namespace tonnage::runner
