#include "backend/s3/reading.hpp"

#include <limits>

#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

constexpr int partial_content = 206;
constexpr int range_not_satisfiable = 416;

// An attempt that brings this much is a success in part, and is not held against the store.
constexpr std::uint64_t real_progress = 1 * mib;

bool absent_or_past_end(const Refusal& refusal) {
  return refusal.key_is_absent() || refusal.status == range_not_satisfiable;
}

// Which bytes of the object a reply holds.
struct Extent {
  std::uint64_t first = 0;
  std::optional<std::uint64_t> object_size;
};

// From "Content-Range: bytes FIRST-LAST/SIZE". A server may also ignore the range, and send everything.
std::optional<Extent> extent_of(const net::HttpResponse& response) {
  if (response.status != partial_content) return Extent{0, parse_unsigned(response.header("content-length"))};
  const std::string range = response.header("content-range");
  const auto first = parse_unsigned(split(split(range, ' ').back(), '-').front());
  if (!first) return std::nullopt;
  return Extent{*first, parse_unsigned(split(range, '/').back())};
}

// From 'x-amz-expiration: expiry-date="Fri, 21 Dec 2012 00:00:00 GMT", rule-id="..."'.
std::optional<Timestamp> expiry_of(const net::HttpResponse& response) {
  const std::string expiration = response.header("x-amz-expiration");
  const auto parts = split(expiration, '"');
  const auto label =
      std::ranges::find_if(parts, [](std::string_view part) { return part.ends_with("expiry-date="); });
  return parts.end() - label > 1 ? parse_http_time(std::string(label[1])) : std::nullopt;
}

class RangeReader {
public:
  RangeReader(Bucket& bucket, const std::string& key, Range range, const Backend::Sink& sink)
      : call_(bucket,
              {.key = key, .sink = std::bind_front(&RangeReader::take, this), .expects = absent_or_past_end}),
        sink_(sink),
        next_(std::min(range.offset, farthest)),
        end_(next_ + std::min(range.size, farthest - next_)) {}

  bool read() {
    while (next_ < end_) {
      call_.request().headers["range"] = fmt::format("bytes={}-{}", next_, end_ - 1);
      position_.reset();
      forgiven_at_ = next_;
      const auto response = call_.attempt();
      if (!response) continue;
      if (!response->ok()) return response->status == range_not_satisfiable;
      if (!position_) begin_reply(*response);
      // All of an object whose size was not announced.
      if (response->status != partial_content && !response->headers.contains("content-length")) break;
      if (next_ < end_) call_.reject("the reply did not hold the bytes that were asked for");
    }
    return true;
  }

private:
  // Servers parse offsets as signed numbers.
  static constexpr std::uint64_t farthest = std::numeric_limits<std::int64_t>::max();

  void begin_reply(const net::HttpResponse& response) {
    const std::string version = response.header("etag");
    if (version_ && version != *version_) {
      throw call_.failure(ErrorKind::failed, "it was replaced while it was being read");
    }
    const auto extent = extent_of(response);
    position_ = extent ? extent->first : farthest;
    if (extent && extent->object_size) end_ = std::min(end_, *extent->object_size);
  }

  // Passes on the part of `piece` that comes next, if it has one.
  void take(const net::HttpResponse& response, Bytes piece) {
    if (!position_) begin_reply(response);
    const std::uint64_t first = std::exchange(*position_, *position_ + piece.size());
    const std::uint64_t stop = std::min(*position_, end_);
    if (first > next_ || stop <= next_) return;
    if (!version_) version_ = response.header("etag");
    sink_(piece.subspan(next_ - first, stop - next_));
    next_ = stop;
    if (next_ - forgiven_at_ >= real_progress) {
      call_.forgive_failures();
      forgiven_at_ = next_;
    }
  }

  Call call_;
  const Backend::Sink& sink_;
  std::uint64_t next_;  // the first byte that the sink has not had
  std::uint64_t end_;
  std::uint64_t forgiven_at_ = 0;
  std::optional<std::uint64_t> position_;  // in the object, of the current reply's next byte
  std::optional<std::string> version_;     // of the bytes that the sink has had
};

}  // namespace

std::optional<ObjectHead> head_of(const net::HttpResponse& response) {
  const auto extent = extent_of(response);
  const auto modified = parse_http_time(response.header("last-modified"));
  if (!extent || !extent->object_size) return std::nullopt;
  return ObjectHead{*extent->object_size, modified.value_or(now()), expiry_of(response), response.headers};
}

std::optional<ObjectHead> head_object(Bucket& bucket, const std::string& key) {
  const auto is_final = [](const Refusal& refusal) {
    return refusal.retryability() == net::Retryability::permanent;
  };
  net::HttpResponse response = bucket.send({.method = "HEAD", .key = key, .expects = is_final});
  if (response.status == 404 && bucket.known_to_exist()) return std::nullopt;
  if (auto head = response.ok() ? head_of(response) : std::nullopt) return head;

  // A reply to HEAD has no body to tell a missing key from a missing bucket, or a denial from an expired
  // token. A GET of one byte has.
  Call call(bucket, {.key = key, .headers = {{"range", "bytes=0-0"}}, .expects = absent_or_past_end});
  call.request().sink = [](const net::HttpResponse&, Bytes) {};
  response = call.send();
  if (response.status == range_not_satisfiable) {
    call.request().headers.clear();
    response = call.send();
  }
  if (!response.ok()) return std::nullopt;
  if (auto head = head_of(response)) return head;
  throw call.failure(ErrorKind::unreachable, "the reply does not give its size");
}

std::optional<Object> get_object(Bucket& bucket, const std::string& key) {
  net::HttpResponse response = bucket.send({.key = key, .expects = &Refusal::key_is_absent});
  if (!response.ok()) return std::nullopt;
  return Object{std::move(response.body), response.header("etag")};
}

bool read_range(Bucket& bucket, const std::string& key, Range range, const Backend::Sink& sink) {
  // HTTP cannot spell an empty range.
  if (range.size == 0) return head_object(bucket, key).has_value();
  return RangeReader(bucket, key, range, sink).read();
}

}  // namespace tonnage::backend::s3
