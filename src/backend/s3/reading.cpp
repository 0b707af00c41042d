#include "backend/s3/reading.hpp"

#include <set>

#include <pugixml.hpp>

#include "backend/range_reader.hpp"
#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

bool absent_or_past_end(const ErrorReply& error_reply) {
  return error_reply.key_is_absent() || error_reply.status == net::range_not_satisfiable;
}

// Parses 'x-amz-expiration: expiry-date="Fri, 21 Dec 2012 00:00:00 GMT", rule-id="..."'.
std::optional<Timestamp> expiry_of(const net::HttpResponse& response) {
  const std::string expiration = response.header("x-amz-expiration");
  const auto parts = split(expiration, '"');
  const auto label =
      std::ranges::find_if(parts, [](std::string_view part) { return part.ends_with("expiry-date="); });
  return parts.end() - label > 1 ? parse_http_time(std::string(label[1])) : std::nullopt;
}

constexpr std::size_t largest_page = 1000;

// If this many copies of a page still differ, the prefix is busy and the link is not to blame.
constexpr std::size_t max_page_copies = 8;

Page fetch_page(Call& call, const std::string& prefix) {
  while (true) {
    if (auto page = parse_page(call.send().body, prefix)) return std::move(*page);
    call.reject("the reply is not a whole listing");
  }
}

// Without TLS a listing has no checksum, and a key with one wrong bit looks like a deleted object. So a page
// is accepted only once each of its entries has arrived twice. Comparing entries, not whole pages, lets this
// finish while others add and remove keys.
Page fetch_confirmed_page(Call& call, const std::string& prefix) {
  using Entry = std::tuple<Key, std::uint64_t, Timestamp>;
  std::multiset<Entry> seen;
  std::multiset<std::string> tokens;
  const auto is_confirmed = [&](const Page& page) {
    return std::ranges::all_of(page.objects, [&](const ObjectInfo& object) {
      return seen.count({object.key, object.size, object.modified}) >= 2;
    });
  };
  std::vector<Page> copies;
  while (true) {
    call.reset_retries();
    const Page& latest = copies.emplace_back(fetch_page(call, prefix));
    for (const ObjectInfo& object : latest.objects) seen.emplace(object.key, object.size, object.modified);
    tokens.insert(latest.next_token);
    auto accepted_page = std::ranges::find_if(copies, is_confirmed);
    if (accepted_page == copies.end() && copies.size() == max_page_copies) --accepted_page;
    if (accepted_page == copies.end()) continue;
    // Drop a token that came only once, so that the next page starts after the last key instead.
    if (tokens.count(accepted_page->next_token) < 2 && !accepted_page->objects.empty())
      accepted_page->next_token.clear();
    return std::move(*accepted_page);
  }
}

}  // namespace

std::optional<ObjectHead> head_of(const net::HttpResponse& response) {
  const auto extent = extent_of(response);
  const auto modified = parse_http_time(response.header("last-modified"));
  if (!extent || !extent->object_size) return std::nullopt;
  return ObjectHead{*extent->object_size, modified.value_or(now()), expiry_of(response), response.headers};
}

std::optional<ObjectHead> head_object(Bucket& bucket, const std::string& key) {
  const auto is_final = [](const ErrorReply& error_reply) {
    return error_reply.retryability() == net::Retryability::permanent;
  };
  net::HttpResponse response = bucket.send({.method = "HEAD", .key = key, .expects = is_final});
  if (response.status == 404 && bucket.known_to_exist()) return std::nullopt;
  if (auto head = response.ok() ? head_of(response) : std::nullopt) return head;

  // A reply to HEAD has no body, so it cannot tell a missing key from a missing bucket, or a denial from an
  // expired token. Ask again with a GET of one byte.
  Call call(bucket, {.key = key, .headers = {{"range", "bytes=0-0"}}, .expects = absent_or_past_end});
  call.request().sink = [](const net::HttpResponse&, Bytes) {};
  response = call.send();
  if (response.status == net::range_not_satisfiable) {
    call.request().headers.clear();
    response = call.send();
  }
  if (!response.ok()) return std::nullopt;
  if (auto head = head_of(response)) return head;
  throw call.failure(ErrorKind::unreachable, "the reply does not give its size");
}

std::optional<Object> get_object(Bucket& bucket, const std::string& key) {
  net::HttpResponse response = bucket.send({.key = key, .expects = &ErrorReply::key_is_absent});
  if (!response.ok()) return std::nullopt;
  return Object{std::move(response.body), response.header("etag")};
}

bool read_range(Bucket& bucket, const std::string& key, Range range, const Backend::Sink& sink) {
  // HTTP cannot spell an empty range.
  if (range.size == 0) return head_object(bucket, key).has_value();
  Call call(bucket, {.key = key, .expects = absent_or_past_end});
  return RangeReader(call, range, sink).read();
}

std::optional<Page> parse_page(const std::string& body, const std::string& prefix) {
  pugi::xml_document document;
  if (!document.load_buffer(body.data(), body.size(), pugi::parse_default | pugi::parse_ws_pcdata_single)) {
    return std::nullopt;
  }
  const pugi::xml_node root = document.child("ListBucketResult");
  const std::string_view truncated = root.child_value("IsTruncated");
  if (truncated != "true" && truncated != "false") return std::nullopt;
  const bool escaped = std::string_view(root.child_value("EncodingType")) == "url";

  Page page{.truncated = truncated == "true", .next_token = root.child_value("NextContinuationToken")};
  for (const pugi::xml_node entry : root.children("Contents")) {
    const std::string listed = entry.child_value("Key");
    std::string key = escaped ? decode_listed_key(listed) : listed;
    const auto size = parse_unsigned(entry.child_value("Size"));
    const auto modified = parse_timestamp(entry.child_value("LastModified"));
    if (key.empty() || !key.starts_with(prefix) || !size || !modified) return std::nullopt;
    page.objects.push_back({std::move(key), *size, *modified});
  }
  if (page.truncated && page.next_token.empty() && page.objects.empty()) return std::nullopt;
  return page;
}

void list_objects(Bucket& bucket, const std::string& prefix, const Backend::Visitor& visit,
                  std::size_t expected_count) {
  const auto& endpoint = bucket.settings().s3_endpoint;
  const bool protected_by_tls = !endpoint || endpoint->scheme == "https";
  std::size_t page_size = std::clamp<std::size_t>(expected_count, 1, largest_page);
  Query position;
  while (true) {
    Query query{{"list-type", "2"},
                {"encoding-type", "url"},
                {"prefix", prefix},
                {"max-keys", std::to_string(page_size)}};
    query.insert(position.begin(), position.end());
    Call call(bucket, {.query = std::move(query)});
    Page page = protected_by_tls ? fetch_page(call, prefix) : fetch_confirmed_page(call, prefix);

    Query next;
    if (!page.next_token.empty()) {
      next["continuation-token"] = page.next_token;
    } else if (!page.objects.empty()) {
      next["start-after"] = page.objects.back().key;
    }
    if (page.truncated && next == position) {
      throw call.failure(ErrorKind::unreachable, "the store sends the same page again and again");
    }
    // Sort the page, because SeaweedFS lists "a/b" before "a-b".
    std::ranges::sort(page.objects, {}, &ObjectInfo::key);
    if (!std::ranges::all_of(page.objects, std::cref(visit)) || !page.truncated) return;
    position = std::move(next);
    page_size = largest_page;
  }
}

}  // namespace tonnage::backend::s3
