// The one comment that a pipeline keeps on a GitHub pull request.
#pragma once

#include <cstddef>
#include <string>

namespace tonnage::ci {

// GitHub takes 65,536 characters, and the comment starts with a hidden mark.
inline constexpr std::size_t max_comment_size = 65'000;

struct Comment {
  std::string pull_request;
  std::string topic;  // letters and digits; each pipeline that comments on the pull request has its own
  std::string markdown;
};

// Replaces the topic's earlier comment, or else adds one. Returns false, and changes nothing, if that comment
// is from a later workflow run. Uses GITHUB_TOKEN, and throws an Error if GitHub refuses.
bool post_comment(const Comment& comment);

}  // namespace tonnage::ci
