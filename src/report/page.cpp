#include "report/page.hpp"

#include "report/escaping.hpp"
#include "report/page_data.hpp"

namespace tonnage::report {
namespace {

// The browser itself then refuses to fetch anything, or to parse any string as markup.
constexpr std::string_view page_policy =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; require-trusted-types-for 'script'";

constexpr std::string_view page_style =
#include <assets/basics.css.inc>
#include <assets/sections.css.inc>
    ;

// One module, in which each file may use those before it.
constexpr std::string_view page_script =
#include <assets/basics.js.inc>
// The parts of the page.
#include <assets/charts.js.inc>
#include <assets/costs.js.inc>
#include <assets/detail.js.inc>
#include <assets/grid.js.inc>
#include <assets/list.js.inc>
#include <assets/overview.js.inc>
#include <assets/problems.js.inc>
// What puts them together.
#include <assets/main.js.inc>
    ;

}  // namespace

std::string as_page(const Summary& summary, const Background& background, const Usage& usage,
                    const Prices& prices) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="tonnage {version}">
<title>Run {run}: {headline}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript><pre>{text}</pre></noscript>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
)",
                     fmt::arg("policy", page_policy), fmt::arg("version", TONNAGE_VERSION),
                     fmt::arg("run", html_text(inert(summary.run))), fmt::arg("headline", summary.headline()),
                     fmt::arg("style", page_style), fmt::arg("text", html_text(as_text(summary))),
                     fmt::arg("data", inert_json(page_data(summary, background, usage, prices))),
                     fmt::arg("script", page_script));
}

}  // namespace tonnage::report
