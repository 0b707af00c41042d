// Every value in tonnage.yaml means what its writer meant, or is refused.
#include "matrix/cells.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

std::string config_with(const std::string& settings) {
  return "models: [m]\nconfigs: {c: {run: x}}\n" + settings + "\n";
}

matrix::Settings settings_in(const std::string& text) {
  return expand(matrix::parse_project(text, "tonnage.yaml"), "").cells.at(0).settings;
}

std::string as_utf16(const std::string& ascii) {
  std::string wide = "\xff\xfe";
  for (const char c : ascii) wide += {c, '\0'};
  return wide;
}

TEST(ConfigValues, AreRefusedWhereYamlWouldChangeThem) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"check: ! grep -q nan f", "starts with '!'"},
      {"check: !", "starts with '!'"},
      {"check: !! grep x", "tonnage.yaml:3"},
      {"check: !grep x", "starts with '!'"},
      {"check: &a ! grep x", "starts with '!'"},
      {"check:\n  ! grep x", "starts with '!'"},
      {"check: ! \"$OUT/test\"", "starts with '!'"},
      {"setup: !!binary abcd", "starts with '!'"},
      {"cache: {fingerprint: [! x]}", "starts with '!'"},
      {"env: {A: ! b}", "starts with '!'"},
      {"env: {! A: b}", "starts with '!'"},
      {"check: &>/dev/null grep x f", "starts with '&'"},
      {R"(check: "! grep '\bnan\b' f")", "control character"},
      {"check:\n  test -s a\n  test -s b", "joins the lines"},
      {"check: test \\\n  -s a", "joins the lines"},
      {"check: >\n  test \\\n  -s a", "joins the lines"},
      {"check:\n  pytest -q\n  $PYTHON check.py", "joins the lines"},
      {"check: '! a\n  b'", "joins the lines"},
      {"check: \"a\n  b\"", "joins the lines"},
      {"check: |\n  ! grep \\\n    nan log\n  # then\n  test -s log", "bash would ignore"},
      {"skip: broken since #123", "ends at its #"},
      {"failures: {patterns: {cause: a, match: error #\\d+\n}}", "ends at its #"},
      {"skip: none", "reason for skipping"},
      {"outputs: []", "empty list"},
      {"overrides:\n- model: a, m\n  budget: 1s", "holds a comma"},
      {"budget: {metrics: {size: 5kB}}", "cannot be named"},
  };
  for (const auto& one : cases) {
    const std::string text = config_with(one.first);
    for (const std::string& saved : {text, "\xef\xbb\xbf" + text, as_utf16(text), "# \xc3\xa9\r\n" + text}) {
      const std::string expected =
          saved.starts_with('#') && one.second.ends_with(":3") ? "yaml:4" : one.second;
      EXPECT_THAT([&] { settings_in(saved); }, throws(ErrorKind::usage, expected)) << one.first;
    }
  }
}

TEST(ConfigValues, StayAsTypedOtherwise) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"check: '! grep x'", "! grep x"},
      {"check: |\n  ! grep x \\\n  f || exit 1\n  ! b", "! grep x \\\nf || exit 1\n! b\n"},
      {"check: " + std::string(80, 'a') + "\n  wrapped", std::string(80, 'a') + " wrapped"},
      {"check: 'a\n\n  b'", "a\nb"},
      {"check: \"a\\\n  b\"", "ab"},
      {"check: &name \"! x\"", "! x"},
      {"setup: &a x\ncheck: *a", "x"},
      {"check: !!str 3.10", "3.10"},
      {"check: test ! -e a # why", "test ! -e a"},
      {"check: export\n  --flag value &&\n  next", "export --flag value && next"},
      {"check: >-\n  export\n  model", "export model"},
      {"env:\n  A: b #why\ncheck: x", "x"},
  };
  for (const auto& [setting, script] : cases) {
    EXPECT_EQ(settings_in(config_with(setting)).check, script);
    EXPECT_EQ(settings_in(as_utf16(config_with(setting))).check, script);
  }
}

TEST(ConfigValues, AWarningLevelLeavesTheInheritedLimit) {
  const auto limit_under = [](const std::string& budget) {
    const auto limit =
        settings_in(config_with("budget: 9s\noverrides: {budget: " + budget + "}")).budget["time"].fail;
    return limit.contains(matrix::Bound::max) ? limit.at(matrix::Bound::max).value : std::nullopt;
  };
  EXPECT_EQ(limit_under("{time: {warn: 5s}}"), 9);
  EXPECT_EQ(limit_under("{time: {warn: 5s, fail: none}}"), std::nullopt);
  EXPECT_EQ(limit_under("7s"), 7);
}

}  // namespace
}  // namespace tonnage::test
