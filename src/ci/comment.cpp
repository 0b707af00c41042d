#include "ci/comment.hpp"

#include <re2/re2.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "net/retry.hpp"
#include "os/environment.hpp"

namespace tonnage::ci {
namespace {

std::string required_variable(const std::string& name) {
  std::string value(trim(os::env(name).value_or("")));
  if (value.empty() || printable(value) != value)
    throw Error(ErrorKind::usage, "{} is not set, or is not one line", name);
  return value;
}

class GitHubApi {
public:
  // Returns the reply's JSON.
  Json send(const std::string& method, const std::string& path, const Json& fields = {}) {
    const std::string body = fields.is_null() ? "" : dump(fields);
    const net::HttpRequest request{.method = method,
                                   .url = url_ + path,
                                   .headers = {{"accept", "application/vnd.github+json"},
                                               {"authorization", "Bearer " + token_},
                                               {"content-type", "application/json"}},
                                   .body = bytes_of(body)};
    // A POST that seemed to fail may have added its comment, so it is not sent again.
    for (net::Retry retry(method == "POST" ? 1 : 4);;) {
      const net::HttpResponse response = http_.send(request);
      if (response.ok()) return parse_json(response.body);
      const auto& broken = response.transport_error;
      if (retry.wait(broken ? retry.retryability_of(*broken, false)
                            : net::retryability_of_status(response.status)))
        continue;
      if (broken) throw Error(ErrorKind::unreachable, "cannot reach {}: {}", url_, broken->reason);
      throw Error(ErrorKind::unreachable, "GitHub answered {} {}", response.status,
                  quote(text_at(parse_json(response.body), "/message")));
    }
  }

  // Anyone can copy the mark into a comment, and the token may be allowed to edit that.
  bool may_have_written(const Json& comment) {
    if (text_at(comment, "/user/type") == "Bot") return true;
    // Only a person's token may ask whose it is.
    if (!login_) {
      login_.emplace();
      best_effort([&] { login_ = text_at(send("GET", "/user"), "/login"); });
    }
    return !login_->empty() && text_at(comment, "/user/login") == login_;
  }

private:
  const std::string url_ = net::Url::parse(required_variable("GITHUB_API_URL")).text();
  const std::string token_ = required_variable("GITHUB_TOKEN");
  net::HttpClient http_{std::nullopt};
  std::optional<std::string> login_;
};

// Returns null if there is none.
Json find_comment(GitHubApi& api, const std::string& comments_path, const std::string& mark) {
  constexpr std::size_t page_size = 100;
  constexpr int max_pages = 100;
  for (int page = 1; page <= max_pages; ++page) {
    const Json comments =
        api.send("GET", fmt::format("{}?per_page={}&page={}", comments_path, page_size, page));
    if (!comments.is_array())
      throw Error(ErrorKind::unreachable, "GitHub did not answer with a list of comments");
    for (const Json& comment : comments) {
      if (text_at(comment, "/body").starts_with(mark) && api.may_have_written(comment)) return comment;
    }
    if (comments.size() < page_size) break;
  }
  return {};
}

}  // namespace

bool post_comment(const Comment& comment) {
  GitHubApi api;
  const std::string issues = fmt::format("/repos/{}/issues", required_variable("GITHUB_REPOSITORY"));
  const std::string comments = fmt::format("{}/{}/comments", issues, comment.pull_request);
  const std::string mark = fmt::format("<!-- tonnage {} run ", comment.topic);
  const std::uint64_t run = parse_unsigned(required_variable("GITHUB_RUN_ID")).value_or(0);
  const Json fields = {{"body", fmt::format("{}{} -->\n{}", mark, run, comment.markdown)}};
  const Json earlier = find_comment(api, comments, mark);
  if (earlier.is_null()) return api.send("POST", comments, fields), true;
  std::uint64_t earlier_run = 0;
  RE2::PartialMatch(text_at(earlier, "/body"), R"( run (\d+) )", &earlier_run);
  if (earlier_run > run) return false;
  api.send("PATCH",
           fmt::format("{}/comments/{}", issues, parse_unsigned(text_at(earlier, "/id")).value_or(0)),
           fields);
  return true;
}

}  // namespace tonnage::ci
