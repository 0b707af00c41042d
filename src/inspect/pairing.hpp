// Pairs the items of an old list with those of a new one, by one rule after another. Internal to this folder.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tonnage::inspect {

class Pairing {
public:
  // Gives an item's key from its index. One without a key is left for later rules.
  using KeyOf = std::function<std::optional<std::string>(std::size_t)>;

  Pairing(std::size_t old_count, std::size_t new_count) : is_taken_(old_count), partners_(new_count) {}

  void pair(std::size_t old_index, std::size_t new_index) {
    is_taken_[old_index] = true;
    partners_[new_index] = old_index;
  }

  // Among the items that are left, pairs those with equal keys, in order.
  void pair_by(const KeyOf& old_key, const KeyOf& new_key) {
    std::map<std::string, std::deque<std::size_t>> waiting;
    for (const std::size_t index : old_left()) {
      if (const auto key = old_key(index)) waiting[*key].push_back(index);
    }
    for (const std::size_t index : waiting.empty() ? std::vector<std::size_t>() : new_left()) {
      const auto key = new_key(index);
      const auto found = key ? waiting.find(*key) : waiting.end();
      if (found == waiting.end() || found->second.empty()) continue;
      pair(found->second.front(), index);
      found->second.pop_front();
    }
  }

  [[nodiscard]] std::optional<std::size_t> partner_of(std::size_t new_index) const {
    return partners_[new_index];
  }
  [[nodiscard]] std::vector<std::size_t> old_left() const { return indexes_of_unset(is_taken_); }
  [[nodiscard]] std::vector<std::size_t> new_left() const { return indexes_of_unset(partners_); }

private:
  template <typename Item>
  static std::vector<std::size_t> indexes_of_unset(const std::vector<Item>& items) {
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!items[i]) indexes.push_back(i);
    }
    return indexes;
  }

  std::vector<bool> is_taken_;
  std::vector<std::optional<std::size_t>> partners_;
};

}  // namespace tonnage::inspect
