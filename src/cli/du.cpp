#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "ledger/lookup.hpp"
#include "report/costs.hpp"
#include "store/upkeep/space.hpp"

namespace tonnage::cli {
namespace {

class Du final : public Command {
public:
  explicit Du(CLI::App& app)
      : Command(app, "du", "Show what takes the space in the store, and what that costs",
                "tonnage du --by scope") {
    choice("--by", grouping_, {"name", "scope", "author"}, "What each row is");
    option("--price", price_settings_, "storage=AMOUNT", "Of a GiB for a month; S3's 0.023 by default")
        .take_all();
    option("--currency", prices_.currency, "SIGN", "What the price is in; $ by default");
  }

  Reply run(Session& session) override {
    for (const std::string& setting : price_settings_) prices_.set(setting);
    if (!session.store().exists()) throw ledger::no_such_store(session.store());
    const store::Space space =
        store::measure_space(session.store(), [this](const store::StoredVersion& version) {
          if (grouping_ == "author") return version.header.writer.author;
          return grouping_ == "scope" ? version.address.scope : version.header.name;
        });
    for (const std::string& omission : space.omissions) ci::console().warn(printable(omission));

    using report::Align;
    report::Table table({{grouping_},
                         {"versions", Align::right},
                         {"size", Align::right},
                         {"stored", Align::right},
                         {"a month", Align::right},
                         {"only here", Align::right}});
    Json groups = Json::array();
    for (const store::GroupSpace& group : space.groups) {
      table.add_row({group.name.empty() ? "(unknown)" : group.name, std::to_string(group.versions),
                     format_size(group.bytes), format_size(group.stored_bytes),
                     describe_cost(group.stored_bytes), format_size(group.unique_bytes)});
      groups.emplace_back(group)["monthly_cost"] = prices_.monthly_cost(group.stored_bytes);
    }
    return {fmt::format("{}{}{} is stored in {}, at {} a month; no version uses {} of it\n", table.text(),
                        groups.empty() ? "" : "\n", format_size(space.stored_bytes),
                        describe_scopes(space.scopes), describe_cost(space.stored_bytes),
                        format_size(space.unused_bytes)),
            {{"by", grouping_},
             {"groups", groups},
             {"stored_bytes", space.stored_bytes},
             {"unused_bytes", space.unused_bytes},
             {"monthly_cost", prices_.monthly_cost(space.stored_bytes)},
             {"scopes", space.scopes},
             {"omissions", space.omissions}}};
  }

private:
  [[nodiscard]] std::string describe_cost(std::uint64_t bytes) const {
    const double cost = prices_.monthly_cost(bytes);
    const std::string sign = printable(prices_.currency);
    return cost > 0 && cost < 0.005 ? fmt::format("<{}0.01", sign) : fmt::format("{}{:.2f}", sign, cost);
  }

  std::string grouping_;
  std::vector<std::string> price_settings_;
  report::Prices prices_;
};

}  // namespace

CommandPointer add_du(CLI::App& app) {
  return std::make_unique<Du>(app);
}

}  // namespace tonnage::cli
