// Keeps secrets out of everything that is printed or stored. Every search here takes linear time, and the
// free functions are safe to call from many threads.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tonnage {

// Masks each line of `value` from now on, also as a shell, JSON or a URL would spell it. Values too short to
// be secret are ignored.
void register_secret(std::string_view value);

// Registers a value that is certainly a secret, so that it is masked and find_credential reports it.
void register_credential(std::string_view value, const std::string& description);

// Registers the variable's value if its name marks it as a secret, and any password in a URL that it holds.
void register_variable(std::string_view name, std::string_view value);

// Describes a registered or well-known credential in `text`, without quoting it.
std::optional<std::string> find_credential(std::string_view text);

// Replaces each registered secret, and each part of `text` that has a secret's shape, by "***".
std::string mask_secrets(std::string_view text);

enum class Masking {
  values,  // only registered secrets, for output that may be data
  values_and_shapes,
};

// Masks a stream that arrives in pieces, which may split a secret anywhere.
class SecretMasker {
public:
  explicit SecretMasker(Masking masking) : masking_(masking) {}

  // Returns what can be shown so far. An ending that may be the start of a secret is held back.
  [[nodiscard]] std::string feed(std::string_view piece) { return advance(piece, false); }

  // Returns everything that was held back, and resets the masker.
  [[nodiscard]] std::string finish(std::string_view last_piece = "");

private:
  std::string advance(std::string_view piece, bool is_last);

  Masking masking_;
  std::string window_;         // the end of the stream so far
  std::size_t shown_ = 0;      // how much of the window has been returned, and remains only as context
  bool ends_in_mask_ = false;  // a secret that continues then needs no second mask
};

}  // namespace tonnage
