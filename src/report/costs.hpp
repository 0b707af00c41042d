// What a run used, and what that costs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ledger/record.hpp"

namespace tonnage::report {

struct Usage {
  Seconds runner_time{};  // of all phases
  std::uint64_t bytes = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t read_requests = 0;
  std::uint64_t write_requests = 0;
  std::optional<std::uint64_t> stored_bytes;  // by all runs

  static Usage of(const std::vector<ledger::Record>& cells, std::optional<std::uint64_t> stored_bytes);
};
TONNAGE_JSON_FIELDS(Usage, runner_time, bytes, sent_bytes, read_requests, write_requests, stored_bytes)

struct Prices {
  // The defaults are S3 Standard's list prices in us-east-1, which charges nothing for bytes sent to it.
  std::map<std::string, double> by_name = {
      {"runner", 0}, {"writes", 0.005}, {"reads", 0.0004}, {"sent", 0}, {"storage", 0.023}};
  std::string currency = "$";

  // Takes NAME=AMOUNT, and refuses anything else with ErrorKind::usage.
  void set(std::string_view assignment);

  [[nodiscard]] double monthly_cost(std::uint64_t bytes) const {
    return static_cast<double>(bytes) / gib * by_name.at("storage");
  }
};

struct Charge {
  std::string name;
  std::string price_name;
  std::string unit;
  double quantity = 0;  // in units
  double price = 0;     // of one unit
  double cost = 0;
};
TONNAGE_JSON_FIELDS(Charge, name, price_name, unit, quantity, price, cost)

// Returns the run's own charges, then a month's storage of what it sent and of the whole store.
std::vector<Charge> charges_for(const Usage& usage, const Prices& prices);

}  // namespace tonnage::report
