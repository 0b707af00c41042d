// How a secret is recognised without being declared: by the name of its variable, or by its own shape.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tonnage {

// Whether a variable is likely to hold a secret, as HF_TOKEN and DB_PASSWORD are and EOS_TOKEN is not.
bool is_secret_variable(std::string_view name, std::string_view value);

// Whether it certainly holds one, because a well-known service reads its credential from there.
bool is_credential_variable(std::string_view name, std::string_view value);

// The password, and the user if that is long enough to be a token, in each scheme://user:password@host of
// `text`. Where it is unclear which @ ends a password, each likely reading is given.
std::vector<std::string_view> find_url_passwords(std::string_view text);

// Both are views of the text that was searched.
struct ShapeMatch {
  std::string_view secret;
  std::string_view with_context;  // such as the whole header, where the secret is its value
};

// Tokens with known prefixes, private keys, and the secret parts of signed URLs, authorization headers and
// connection strings, in order. Whether a word is one never depends on a later word.
std::vector<ShapeMatch> find_secret_shapes(std::string_view text);

// Names the first shape in `text` that can hardly be anything but a credential, such as "a GitHub token".
std::optional<std::string> find_credential_shape(std::string_view text);

}  // namespace tonnage
