// Finds many strings at once, in time that is linear in the text whatever the strings are.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tonnage {

class StringSearch {
public:
  using MatchHandler = std::function<void(std::size_t begin, std::size_t end)>;

  // `wanted` must not be empty.
  void add(std::string wanted);

  // Reports matches in no set order, and may leave out one that lies inside another. Returns the length of
  // the longest ending of `text` that more bytes could turn into a match.
  std::size_t scan(std::string_view text, const MatchHandler& on_match) const;

private:
  // An Aho-Corasick automaton. Its state is the longest ending of the text that starts one of the strings.
  class Automaton {
  public:
    explicit Automaton(std::vector<std::string> strings);

    [[nodiscard]] const std::vector<std::string>& strings() const { return strings_; }
    [[nodiscard]] std::size_t scan(std::string_view text, const MatchHandler& on_match) const;

  private:
    // State 0 is the empty ending, so 0 also serves as "no child" and "no sibling".
    struct State {
      std::uint8_t byte = 0;
      std::uint32_t first_child = 0;
      std::uint32_t next_sibling = 0;
      std::uint32_t fallback = 0;
      std::uint32_t length = 0;
      std::uint32_t match_length = 0;
      std::uint32_t unfinished_length = 0;
    };

    void insert(std::string_view wanted);
    void link_fallbacks();
    [[nodiscard]] std::uint32_t child(std::uint32_t state, std::uint8_t byte) const;
    [[nodiscard]] std::uint32_t next(std::uint32_t state, std::uint8_t byte) const;

    std::vector<std::string> strings_;
    std::vector<State> states_{1};
    std::array<std::uint32_t, 256> first_states_{};
  };

  // An automaton cannot grow. Each of these holds at least twice the strings of the next, so adding a string
  // seldom rebuilds much, and a scan takes only a few passes.
  std::vector<Automaton> automata_;
};

}  // namespace tonnage
