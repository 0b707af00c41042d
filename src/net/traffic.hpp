// Counts requests and their bytes.
#pragma once

#include <atomic>
#include <cstdint>

namespace tonnage::net {

// The counts include headers and retries.
struct Traffic {
  std::uint64_t requests = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t write_requests = 0;  // those of the requests that are priced as writes

  friend Traffic operator-(const Traffic& after, const Traffic& before) {
    return {after.requests - before.requests, after.sent_bytes - before.sent_bytes,
            after.received_bytes - before.received_bytes, after.write_requests - before.write_requests};
  }
};

// Storage services charge over ten times as much for a write or a listing as for a read.
enum class PriceClass { read, write };

class TrafficMeter {
public:
  void count_request(PriceClass price_class, std::uint64_t sent_bytes, std::uint64_t received_bytes) {
    ++requests_;
    if (price_class == PriceClass::write) ++write_requests_;
    sent_bytes_ += sent_bytes;
    received_bytes_ += received_bytes;
  }

  [[nodiscard]] Traffic total() const { return {requests_, sent_bytes_, received_bytes_, write_requests_}; }

private:
  std::atomic<std::uint64_t> requests_ = 0;
  std::atomic<std::uint64_t> sent_bytes_ = 0;
  std::atomic<std::uint64_t> received_bytes_ = 0;
  std::atomic<std::uint64_t> write_requests_ = 0;
};

}  // namespace tonnage::net
