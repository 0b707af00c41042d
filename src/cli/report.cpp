#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "report/page.hpp"
#include "share/destination.hpp"

namespace tonnage::cli {
namespace {

class Report final : public ReportingCommand {
public:
  explicit Report(CLI::App& app)
      : ReportingCommand(app, "report", "Write a run as one HTML page that works offline",
                         "tonnage report -o report.html --price runner=0.008") {
    option("--output,-o", output_, "FILE", "A path, or an s3:// URL").required();
    option("--price", price_settings_, "NAME=AMOUNT",
           "Of `runner` a minute, 1,000 `writes` or `reads`, a GiB `sent`, or `storage` a GiB-month")
        .take_all();
    option("--currency", prices_.currency, "SIGN", "What the prices are in; $ by default");
  }

  Reply run(Session& session) override {
    for (const std::string& setting : price_settings_) prices_.set(setting);
    if (output_ == "-") throw Error(ErrorKind::usage, "the page goes to a file, not to standard output");
    const share::FilePlace place = share::open_file_place(output_);
    const auto [summary, stores] = gather(session);
    report::StoreContext context = read_store_context(summary, stores);
    for (const std::string& problem : context.problems) ci::console().warn(problem);
    context.problems.insert(context.problems.end(), summary.damage.begin(), summary.damage.end());
    const auto usage = report::Usage::of(summary.cells, context.stored_bytes);
    const std::string page = as_page(summary, context, usage, prices_);
    place.parent->put(place.name, bytes_of(page), backend::Durability::required);
    ci::console().say(fmt::format("wrote {} ({}) for run {}: {}", printable(output_),
                                  format_size(page.size()), printable(summary.run), summary.headline()));
    return {.json = {{"run", summary.run},
                     {"output", output_},
                     {"scopes", context.scopes},
                     {"usage", usage},
                     {"charges", charges_for(usage, prices_)}}};
  }

private:
  std::string output_;
  std::vector<std::string> price_settings_;
  report::Prices prices_;
};

}  // namespace

CommandPointer add_report(CLI::App& app) {
  return std::make_unique<Report>(app);
}

}  // namespace tonnage::cli
