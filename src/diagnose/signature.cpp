// Reduces a diagnosis to its signature.
#include <array>

#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "diagnose/diagnosis.hpp"

namespace tonnage::diagnose {
namespace {

struct Placeholder {
  RE2 regex;
  const char* replacement;
};

// These apply in order, so that a path is replaced whole before its digits would be.
const std::array<Placeholder, 7>& placeholders() {
  static const std::array<Placeholder, 7> known{{
      {RE2(R"([^\s'"(\[=]*\.?tonnage-out-[0-9a-f]{8}/out)"), "$OUT"},
      {RE2(R"([^\s'"(\[=]*/(?:tmp|_temp|tng-[0-9a-f]{8})[^\s'":,)\]]*)"), "<tmp>"},
      {RE2(R"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?|)"
           R"((?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +\w+ +\w+ [\d: ]+(?: ?[AP]M)?(?: ?[A-Z]{3,4})?(?: \d{4})?|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?)"),
       "<time>"},
      {RE2(R"((?i)\b0x[0-9a-f]+\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)"), "<n>"},
      {RE2(R"((?i)(^|[^0-9a-z])[0-9a-f]{7,}($|[^0-9a-z]))"), R"(\1<n>\2)"},
      // Digits inside a word, as in fp16 or python3, are part of its name.
      {RE2(R"((^|[^\w.])\d+(?:[.,]\d+)*)"), R"(\1<n>)"},
      {RE2(R"(\s+)"), " "},
  }};
  return known;
}

void replace_name(std::string& text, const std::string& name, const std::string& replacement) {
  // A very short name would also be an ordinary word.
  if (name.size() < 2) return;
  const RE2 whole_word("(^|[^[:alnum:]])" + RE2::QuoteMeta(name) + "($|[^[:alnum:]])");
  RE2::GlobalReplace(&text, whole_word, R"(\1)" + replacement + R"(\2)");
}

}  // namespace

std::string signature_of(const Diagnosis& diagnosis, const std::string& model, const std::string& config) {
  constexpr std::size_t longest = 240;
  // Mask first, because a secret would no longer be recognised once its digits were replaced.
  std::string text = mask_secrets(diagnosis.identity.value_or(diagnosis.message));
  replace_name(text, model, "<model>");
  replace_name(text, config, "<config>");
  for (const auto& [regex, replacement] : placeholders()) RE2::GlobalReplace(&text, regex, replacement);
  return printable(diagnosis.cause + (text.empty() ? "" : ": " + text.substr(0, longest)));
}

}  // namespace tonnage::diagnose
