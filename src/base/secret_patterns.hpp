// How a secret is recognised without being declared: by the name of its variable, or by its own shape.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tonnage {

// Returns whether a variable is likely to hold a secret, as HF_TOKEN is and EOS_TOKEN is not.
bool is_secret_variable(std::string_view name, std::string_view value);

// Returns whether a variable certainly holds a secret, because a well-known service reads it as one.
bool is_credential_variable(std::string_view name, std::string_view value);

// Finds the password of each scheme://user:password@host in `text`, and the user if that is long enough to be
// a token. Where it is unclear which @ ends a password, each likely reading is returned.
std::vector<std::string_view> find_url_passwords(std::string_view text);

// Both members are views of the text that was searched.
struct ShapeMatch {
  std::string_view secret;
  std::string_view with_context;  // such as the whole header, where the secret is its value
};

// Finds, in order, tokens with known prefixes, private keys, and the secret parts of signed URLs, headers and
// connection strings. Whether a word matches never depends on a later word.
std::vector<ShapeMatch> find_secret_shapes(std::string_view text);

// Names the first shape in `text` that can hardly be anything but a credential, such as "a GitHub token".
std::optional<std::string> find_credential_shape(std::string_view text);

}  // namespace tonnage
