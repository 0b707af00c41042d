// Reads a range of one object over HTTP. It goes on where a broken reply ended, and copes with a server that
// sends other bytes than those that were asked for.
#pragma once

#include <limits>

#include "backend/backend.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "net/client.hpp"

namespace tonnage::backend {

// Says which bytes of the object a reply holds.
struct ReplyExtent {
  std::uint64_t first = 0;
  std::optional<std::uint64_t> object_size;
};

// Parses "Content-Range: bytes FIRST-LAST/SIZE". A server may also ignore the range, and send everything.
inline std::optional<ReplyExtent> extent_of(const net::HttpResponse& response) {
  if (response.status != net::partial_content)
    return ReplyExtent{0, parse_unsigned(response.header("content-length"))};
  const std::string range = response.header("content-range");
  const auto first = parse_unsigned(split(split(range, ' ').back(), '-').front());
  if (!first) return std::nullopt;
  return ReplyExtent{*first, parse_unsigned(split(range, '/').back())};
}

// A `Call` is one request with its retries, such as s3::Call. Its attempt() gives a reply that is a success,
// or says that the object is absent or ends before the range; or it gives nothing, and may be called again.
template <typename Call>
class RangeReader {
public:
  RangeReader(Call& call, Range range, const Backend::Sink& sink)
      : call_(call),
        sink_(sink),
        next_(std::min(range.offset, max_offset)),
        end_(next_ + std::min(range.size, max_offset - next_)) {
    call_.request().sink = std::bind_front(&RangeReader::take, this);
  }

  // Returns false if the object is absent.
  bool read() {
    try {
      return read_replies();
    } catch (const HasAll&) {
      return true;
    }
  }

  // Whether the server began at the object's start, although it was asked not to.
  [[nodiscard]] bool was_range_ignored() const { return was_range_ignored_; }

private:
  struct HasAll {};

  // Servers parse offsets as signed numbers.
  static constexpr std::uint64_t max_offset = std::numeric_limits<std::int64_t>::max();

  // An attempt that delivers this many bytes resets the count of failures.
  static constexpr std::uint64_t progress_to_reset_retries = 1 * mib;

  // Hanging up costs a new connection, which is worth about this many unwanted bytes.
  static constexpr std::uint64_t max_unwanted_tail = 64 * kib;

  bool read_replies() {
    while (next_ < end_) {
      call_.request().headers["range"] = fmt::format("bytes={}-{}", next_, end_ - 1);
      position_.reset();
      retries_reset_at_ = next_;
      const auto response = call_.attempt();
      if (!response) continue;
      if (!response->ok()) return response->status == net::range_not_satisfiable;
      if (!position_) begin_reply(*response);
      // The server ignored the range and gave no size, so it has sent the whole object.
      if (response->status != net::partial_content && !response->headers.contains("content-length")) break;
      if (next_ < end_) call_.reject("the reply did not hold the bytes that were asked for");
    }
    return true;
  }

  void begin_reply(const net::HttpResponse& response) {
    if (version_ && response.header("etag") != *version_)
      throw call_.failure(ErrorKind::failed, "it was replaced while it was being read");
    const auto extent = extent_of(response);
    position_ = extent ? extent->first : max_offset;
    if (extent && extent->object_size) end_ = std::min(end_, *extent->object_size);
    if (response.status != net::partial_content && next_ > 0) was_range_ignored_ = true;
  }

  // Passes the sink the part of `piece` that it needs next, if there is one.
  void take(const net::HttpResponse& response, Bytes piece) {
    if (!position_) begin_reply(response);
    const std::uint64_t first = std::exchange(*position_, *position_ + piece.size());
    if (next_ >= end_ && *position_ > end_ + max_unwanted_tail) throw HasAll();
    const std::uint64_t stop = std::min(*position_, end_);
    if (first > next_ || stop <= next_) return;
    if (!version_) version_ = response.header("etag");
    sink_(piece.subspan(next_ - first, stop - next_));
    next_ = stop;
    if (next_ - retries_reset_at_ >= progress_to_reset_retries) {
      call_.reset_retries();
      retries_reset_at_ = next_;
    }
  }

  Call& call_;
  const Backend::Sink& sink_;
  std::uint64_t next_;  // the first byte that the sink has not had
  std::uint64_t end_;
  std::uint64_t retries_reset_at_ = 0;
  std::optional<std::uint64_t> position_;  // the offset in the object of the reply's next byte
  std::optional<std::string> version_;     // the ETag of the bytes that the sink has had
  bool was_range_ignored_ = false;
};

}  // namespace tonnage::backend
