// Keeps the values of secrets out of everything that is printed or stored.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tonnage {

// Masks `value` from now on, and each of its lines alone. Values too short to be secret are ignored.
// Safe to call from many threads.
void register_secret(std::string_view value);

// The password, and the user if that is long enough to be a token, in each scheme://user:password@host of
// `text`. Where it is unclear which @ ends a password, each likely reading is given.
std::vector<std::string_view> find_url_passwords(std::string_view text);

// Registers all of those.
void register_url_passwords(std::string_view text);

// Whether a variable's name marks it as a secret, as HF_TOKEN and DB_PASSWORD do.
bool is_secret_name(std::string_view name);

// `text` with each registered secret replaced by "***".
std::string mask_secrets(std::string_view text);

// Masks a stream that arrives in pieces, which may split a secret anywhere.
class SecretMasker {
public:
  // What can be shown so far. Holds back only an ending that may be the start of a secret.
  [[nodiscard]] std::string feed(std::string_view piece);

  // What was held back.
  [[nodiscard]] std::string finish();

private:
  std::string held_;
};

}  // namespace tonnage
