#include "base/string_search.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace tonnage {

void StringSearch::add(std::string wanted) {
  std::vector<std::string> strings = {std::move(wanted)};
  while (!automata_.empty() && automata_.back().strings().size() <= strings.size()) {
    std::ranges::copy(automata_.back().strings(), std::back_inserter(strings));
    automata_.pop_back();
  }
  automata_.emplace_back(std::move(strings));
}

std::size_t StringSearch::scan(std::string_view text, const MatchHandler& on_match) const {
  std::size_t unfinished = 0;
  for (const Automaton& automaton : automata_)
    unfinished = std::max(unfinished, automaton.scan(text, on_match));
  return unfinished;
}

StringSearch::Automaton::Automaton(std::vector<std::string> strings) : strings_(std::move(strings)) {
  for (const std::string& wanted : strings_) insert(wanted);
  link_fallbacks();
}

std::size_t StringSearch::Automaton::scan(std::string_view text, const MatchHandler& on_match) const {
  const auto starts_a_string = [this](std::uint8_t byte) { return first_states_[byte] != 0; };
  std::uint32_t state = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (state == 0) at = std::find_if(text.begin() + at, text.end(), starts_a_string) - text.begin();
    if (at == text.size()) break;
    state = next(state, text[at]);
    if (const std::size_t length = states_[state].match_length; length > 0) on_match(at + 1 - length, at + 1);
  }
  return states_[state].unfinished_length;
}

void StringSearch::Automaton::insert(std::string_view wanted) {
  std::uint32_t state = 0;
  for (const std::uint8_t byte : wanted) {
    if (child(state, byte) == 0) {
      const std::uint32_t added = states_.size();
      const State parent = states_[state];
      states_.push_back({.byte = byte, .next_sibling = parent.first_child, .length = parent.length + 1});
      states_[state].first_child = added;
      if (state == 0) first_states_[byte] = added;
    }
    state = child(state, byte);
  }
  states_[state].match_length = wanted.size();
}

// A state falls back to a shorter one, so the states are linked in order of length.
void StringSearch::Automaton::link_fallbacks() {
  for (std::deque<std::uint32_t> parents = {0}; !parents.empty(); parents.pop_front()) {
    const std::uint32_t parent = parents.front();
    for (std::uint32_t index = states_[parent].first_child; index != 0; index = states_[index].next_sibling) {
      State& state = states_[index];
      state.fallback = parent == 0 ? 0 : next(states_[parent].fallback, state.byte);
      const State& shorter = states_[state.fallback];
      state.match_length = std::max(state.match_length, shorter.match_length);
      state.unfinished_length = state.first_child != 0 ? state.length : shorter.unfinished_length;
      parents.push_back(index);
    }
  }
}

std::uint32_t StringSearch::Automaton::child(std::uint32_t state, std::uint8_t byte) const {
  if (state == 0) return first_states_[byte];
  std::uint32_t index = states_[state].first_child;
  while (index != 0 && states_[index].byte != byte) index = states_[index].next_sibling;
  return index;
}

std::uint32_t StringSearch::Automaton::next(std::uint32_t state, std::uint8_t byte) const {
  while (true) {
    if (const std::uint32_t found = child(state, byte); found != 0 || state == 0) return found;
    state = states_[state].fallback;
  }
}

}  // namespace tonnage
