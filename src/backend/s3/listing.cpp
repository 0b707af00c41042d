#include "backend/s3/listing.hpp"

#include <set>

#include <pugixml.hpp>

#include "base/text.hpp"

namespace tonnage::backend::s3 {
namespace {

constexpr std::size_t largest_page = 1000;

// Copies that still differ after this many show a busy prefix, not a bad link.
constexpr std::size_t max_page_copies = 8;

Page fetch_page(Call& call, const std::string& prefix) {
  while (true) {
    if (auto page = parse_page(call.send().body, prefix)) return std::move(*page);
    call.reject("the reply is not a whole listing");
  }
}

// A listing has no checksum, and a key with one wrong bit reads as an object that is gone. So this believes
// a page only once each of its entries has come twice. Comparing entries, not whole pages, lets it finish
// while others add and remove keys.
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
    call.forgive_failures();
    const Page& latest = copies.emplace_back(fetch_page(call, prefix));
    for (const ObjectInfo& object : latest.objects) seen.emplace(object.key, object.size, object.modified);
    tokens.insert(latest.next_token);
    auto believed = std::ranges::find_if(copies, is_confirmed);
    if (believed == copies.end() && copies.size() == max_page_copies) --believed;
    if (believed == copies.end()) continue;
    // The last key can stand in for a token that came only once.
    if (tokens.count(believed->next_token) < 2 && !believed->objects.empty()) believed->next_token.clear();
    return std::move(*believed);
  }
}

}  // namespace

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
    // SeaweedFS puts "a/b" before "a-b".
    std::ranges::sort(page.objects, {}, &ObjectInfo::key);
    if (!std::ranges::all_of(page.objects, std::cref(visit)) || !page.truncated) return;
    position = std::move(next);
    page_size = largest_page;
  }
}

}  // namespace tonnage::backend::s3
