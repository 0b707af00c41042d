#include "ledger/record.hpp"

#include "base/secrets.hpp"

namespace tonnage::ledger {
namespace {

template <typename... Texts>
void mask(Texts&... texts) {
  ((texts = texts.empty() ? texts : mask_secrets(texts)), ...);
}

}  // namespace

void Figures::add_metric(const std::string& name, double value) {
  if (metrics.emplace(name, value).second) return;
  const MetricRange range{std::min(range_of(name).min, value), std::max(range_of(name).max, value)};
  metrics[name] = range.max;
  if (range.min != range.max) metric_ranges[name] = range;
}

void Figures::add_metrics_of(const Figures& other) {
  for (const auto& [name, value] : other.metrics) {
    add_metric(name, other.range_of(name).min);
    add_metric(name, other.range_of(name).max);
  }
  bad_metrics.insert(other.bad_metrics.begin(), other.bad_metrics.end());
}

MetricRange Figures::range_of(const std::string& name) const {
  const auto range = metric_ranges.find(name);
  return range != metric_ranges.end() ? range->second : MetricRange{metrics.at(name), metrics.at(name)};
}

void mask_secrets_in(Figures& figures) {
  for (Section& section : figures.sections) mask(section.name);
  for (auto& [name, printed] : figures.bad_metrics) mask(printed);
}

void mask_secrets_in(Record& record) {
  mask_secrets_in(static_cast<Figures&>(record));
  mask(record.reason, record.change, record.log, record.log_tail);
  for (OutputFile& file : record.files) mask(file.path);
  for (Finding& finding : record.findings) mask(finding.message);
  if (!record.failure) return;
  mask(record.failure->message, record.failure->signature);
  for (std::string& line : record.failure->evidence) mask(line);
}

}  // namespace tonnage::ledger
