#include "ledger/record.hpp"

#include "base/secrets.hpp"

namespace tonnage::ledger {
namespace {

template <typename... Texts>
void mask(Texts&... texts) {
  ((texts = texts.empty() ? texts : mask_secrets(texts)), ...);
}

}  // namespace

void mask_secrets_in(Figures& figures) {
  for (Section& section : figures.sections) mask(section.name);
  for (auto& [name, printed] : figures.bad_metrics) mask(printed);
}

void mask_secrets_in(Record& record) {
  mask_secrets_in(static_cast<Figures&>(record));
  mask(record.reason, record.log, record.log_tail);
  for (OutputFile& file : record.files) mask(file.path);
  for (Finding& finding : record.findings) mask(finding.message);
  if (!record.failure) return;
  mask(record.failure->message, record.failure->signature);
  for (std::string& line : record.failure->evidence) mask(line);
}

}  // namespace tonnage::ledger
