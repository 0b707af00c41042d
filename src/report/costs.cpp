#include "report/costs.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tonnage::report {

Usage Usage::of(const std::vector<ledger::Record>& cells, std::optional<std::uint64_t> stored_bytes) {
  Usage usage{.stored_bytes = stored_bytes};
  for (const ledger::Record& cell : cells) {
    for (const ledger::Phase& phase : cell.phases) usage.runner_time += phase.seconds;
    usage.bytes += cell.exported() ? cell.bytes : 0;
    usage.sent_bytes += cell.sent_bytes;
    // A record that does not count its writes has all its requests priced as writes, which cost more.
    const std::uint64_t writes = std::min(cell.write_requests.value_or(cell.requests), cell.requests);
    usage.write_requests += writes;
    usage.read_requests += cell.requests - writes;
  }
  return usage;
}

void Prices::set(std::string_view assignment) {
  const auto parts = split(assignment, '=');
  const auto amount = parts.size() == 2 ? parse_number(parts[1]) : std::nullopt;
  if (!amount || *amount < 0) {
    throw Error(ErrorKind::usage, "--price takes NAME=AMOUNT, not {}", quote(assignment))
        .with_hint("write it like runner=0.008, with no currency and no less than 0");
  }
  const auto price = by_name.find(std::string(parts[0]));
  if (price == by_name.end()) {
    std::vector<std::string> names;
    names.reserve(by_name.size());
    for (const auto& [name, unused] : by_name) names.push_back(name);
    throw Error(ErrorKind::usage, "there is no price {}", quote(parts[0]))
        .with_hint("{}", suggest(parts[0], names));
  }
  price->second = *amount;
}

std::vector<Charge> charges_for(const Usage& usage, const Prices& prices) {
  std::vector<Charge> charges;
  const auto add = [&](const char* name, const char* price_name, const char* unit, auto amount,
                       double unit_size) {
    const double quantity = static_cast<double>(amount) / unit_size;
    const double price = prices.by_name.at(price_name);
    charges.push_back({name, price_name, unit, quantity, price, quantity * price});
  };
  add("runner", "runner", "minute", usage.runner_time.count(), 60);
  add("writes", "writes", "1,000", usage.write_requests, 1000);
  add("reads", "reads", "1,000", usage.read_requests, 1000);
  add("sent", "sent", "GiB", usage.sent_bytes, 0x1p30);
  add("added_storage", "storage", "GiB-month", usage.sent_bytes, 0x1p30);
  if (usage.stored_bytes) add("all_storage", "storage", "GiB-month", *usage.stored_bytes, 0x1p30);
  return charges;
}

}  // namespace tonnage::report
