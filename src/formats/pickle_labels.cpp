// Finds the names and types that torch.save's pickle gives its storages.
//
// Nothing is unpickled: no object is built, and no name is imported or called. The opcodes are only
// stepped over, in search of the literals that stand around a reference to a storage.
#include <deque>

#include "base/binary.hpp"
#include "base/text.hpp"
#include "formats/readers.hpp"

namespace tonnage::formats {
namespace {

struct PickleToken {
  // From protocol 4, a global is stacked: made of the two texts before it.
  enum Kind { other, text, global, stacked_global, number, reference };

  Kind kind = other;
  std::string_view word;
  std::int64_t value = 0;
};

class PickleTokens {
public:
  explicit PickleTokens(std::string_view pickle) : in_(bytes_of(pickle)) {}

  // Throws an Error at the end.
  PickleToken next() {
    while (true) {
      const auto opcode = in_.number<std::uint8_t>();
      switch (opcode) {
        case 'q': remember(in_.number<std::uint8_t>()); break;
        case 'r': remember(in_.number<std::uint32_t>()); break;
        case 0x94: remember(unnumbered_memos_++); break;
        case 0x80: in_.bytes(1); break;  // the protocol
        case 0x95: in_.bytes(8); break;  // a frame
        case '(': break;
        default: return last_ = read(opcode);
      }
    }
  }

private:
  PickleToken read(std::uint8_t opcode) {
    // These are the other opcodes that have no argument.
    constexpr std::string_view bare = "012NRabdelostu)}]\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x92\x97\x98";
    switch (opcode) {
      case 'X': return {PickleToken::text, in_.text()};
      case 0x8c: return {PickleToken::text, text_of(in_.bytes(in_.number<std::uint8_t>()))};
      case 'c': line(); return {PickleToken::global, line()};
      case 0x93: return {PickleToken::stacked_global, last_.word};
      case 'K': return {PickleToken::number, {}, in_.number<std::uint8_t>()};
      case 'M': return {PickleToken::number, {}, in_.number<std::uint16_t>()};
      case 'J': return {PickleToken::number, {}, in_.number<std::int32_t>()};
      case 0x8a: return long_number();
      case 'h': return recall(in_.number<std::uint8_t>());
      case 'j': return recall(in_.number<std::uint32_t>());
      case 'Q': return {PickleToken::reference};
      case 'G': in_.bytes(8); return {};
      case 'C':
      case 'U': in_.bytes(in_.number<std::uint8_t>()); return {};
      case 'B':
      case 'T':
      case 0x8b: in_.text(); return {};
      default:
        if (!contains(bare, static_cast<char>(opcode))) throw Error(ErrorKind::damaged, "the pickle ends");
        return {};
    }
  }

  std::string_view line() {
    const std::string_view found = text_of(in_.bytes(text_of(in_.rest()).find('\n')));
    in_.bytes(1);
    return found;
  }

  // Sizes are never negative, so the sign is ignored.
  PickleToken long_number() {
    const Bytes digits = in_.bytes(in_.number<std::uint8_t>());
    PickleToken token{PickleToken::number};
    std::memcpy(&token.value, digits.data(), std::min(digits.size(), sizeof token.value - 1));
    return token;
  }

  void remember(std::uint32_t index) {
    if (!last_.word.empty() && memo_.size() < 4 * max_tensors)
      memo_[index] = {last_.kind == PickleToken::text ? PickleToken::text : PickleToken::global, last_.word};
  }

  [[nodiscard]] PickleToken recall(std::uint32_t index) const {
    const auto found = memo_.find(index);
    return found == memo_.end() ? PickleToken() : found->second;
  }

  BinaryReader in_;
  PickleToken last_;
  std::unordered_map<std::uint32_t, PickleToken> memo_;
  std::uint32_t unnumbered_memos_ = 0;
};

bool is_global(const PickleToken& token) {
  return token.kind == PickleToken::global || token.kind == PickleToken::stacked_global;
}

std::vector<std::int64_t> read_numbers(PickleTokens& tokens) {
  std::vector<std::int64_t> numbers;
  for (auto token = tokens.next(); token.kind == PickleToken::number && numbers.size() <= max_rank;
       token = tokens.next())
    numbers.push_back(token.value);
  return numbers;
}

// A pickled tensor consists of NAME, the functions that rebuild it, ("storage", CLASS, KEY, DEVICE, COUNT),
// the reference, OFFSET, (SHAPE), (STRIDES), the class of its hooks, and for an untyped storage its dtype.
// `before` has the tokens before the reference, the latest first.
std::optional<StorageLabel> read_label(const std::deque<PickleToken>& before, PickleTokens& after) {
  const auto clipped = [](const PickleToken& token) { return std::string(token.word.substr(0, 256)); };
  if (before.size() < 7 || before[5].word != "storage") return std::nullopt;
  StorageLabel label{.key = clipped(before[3]), .type = clipped(before[4])};
  if (const auto name = std::find_if_not(before.begin() + 6, before.end(), is_global); name != before.end())
    label.name = clipped(*name);
  if (!before[6].word.starts_with("_rebuild_")) return StorageLabel{label.key, label.name};  // a bare storage
  label.offset = after.next().value;
  label.shape = read_numbers(after);
  label.strides = read_numbers(after);
  for (int globals_left = before[6].word == "_rebuild_tensor_v3" ? 2 : 0; globals_left > 0;) {
    const PickleToken token = after.next();
    if (is_global(token) && --globals_left == 0) label.type = clipped(token);
  }
  return label;
}

}  // namespace

std::vector<StorageLabel> find_storage_labels(std::string_view pickle) {
  constexpr std::size_t window = 16;
  std::vector<StorageLabel> labels;
  best_effort([&] {
    PickleTokens tokens(pickle);
    std::deque<PickleToken> recent;
    while (labels.size() < max_tensors) {
      PickleToken token = tokens.next();
      if (token.kind == PickleToken::reference) {
        if (auto label = read_label(recent, tokens)) labels.push_back(*std::move(label));
      }
      if (token.kind == PickleToken::stacked_global && recent.size() >= 2) {
        recent.erase(recent.begin(), recent.begin() + 2);
        token.kind = PickleToken::global;
      }
      recent.push_front(token);
      if (recent.size() > window) recent.pop_back();
    }
  });
  return labels;
}

}  // namespace tonnage::formats
