#include "store/protocol/inventory.hpp"

#include <deque>
#include <mutex>

#include <re2/re2.h>

#include "base/thread_pool.hpp"

namespace tonnage::store::gc {
namespace {

struct Shape {
  Shape(Kind its_kind, const std::string& pattern) : kind(its_kind), regex(pattern) {}

  Kind kind;
  RE2 regex;  // captures the untrusted scope, if any, and the rest
};

const std::deque<Shape>& shapes() {
  static const std::deque<Shape> known = [] {
    const std::string name = R"([a-z0-9_-]{1,64}(?:\.[0-9a-f]{24})?)";
    const auto digits = [](int count) { return fmt::format("[0-9a-f]{{{}}}", count); };
    const std::string unique = digits(16) + "-" + digits(8);
    const std::vector<std::tuple<Kind, std::string, std::string>> table = {
        {Kind::pack, "packs", digits(32)},
        {Kind::root, "roots",
         fmt::format("{}/{}-{}-{}-{}", name, digits(16), digits(12), digits(16), unique)},
        {Kind::hint, "hints", digits(64)},
        {Kind::cache_entry, "cache", digits(64)},
        {Kind::checkpoint, "checkpoints", name},
        {Kind::inputs, "inputs", name},
        {Kind::damage_note, "damaged", digits(32)},
        {Kind::probe, "probes", digits(16)},
        {Kind::run, "runs",
         fmt::format(R"({}/(?:start|(?:plans|records)/{}|splits/\d+-{}))", name, unique, digits(32))},
        {Kind::run_order, "order", digits(16)},
        {Kind::timeline, "timeline", digits(16) + "-" + name},
        {Kind::history, "(?:history|standings)", fmt::format("{0}(?:/{0})?", name)},
    };
    std::deque<Shape> compiled;
    for (const auto& [kind, folder, rest] : table) {
      compiled.emplace_back(kind, fmt::format("(?:main|untrusted/({}))/{}/({})", name, folder, rest));
    }
    return compiled;
  }();
  return known;
}

void add_listed(const Store& store, const std::string& prefix, Inventory& inventory) {
  store.backend().list(prefix, [&](const backend::ObjectInfo& object) {
    if (auto known = classify(object)) inventory[known->first].push_back(std::move(known->second));
    return true;
  });
}

}  // namespace

Inventory take_inventory(const Store& store) {
  Inventory inventory;
  add_listed(store, keys::scope(main_scope), inventory);
  add_listed(store, std::string(keys::untrusted_scopes), inventory);
  return inventory;
}

std::optional<std::pair<Kind, Item>> classify(const backend::ObjectInfo& object) {
  Item item{object};
  const auto shape = std::ranges::find_if(
      shapes(), [&](const Shape& s) { return RE2::FullMatch(object.key, s.regex, &item.scope, &item.rest); });
  // Nothing under untrusted/ may pass for main's.
  if (shape == shapes().end() || item.scope == main_scope) return std::nullopt;
  if (item.scope.empty()) item.scope = main_scope;
  return std::pair(shape->kind, std::move(item));
}

bool is_key_of(Kind kind, const Key& key) {
  const auto known = classify({key});
  return known && known->first == kind;
}

SurveyedRoot summarise(const Item& item, const Root& root) {
  SurveyedRoot surveyed{item, root.address, root.header, root.tree.packs};
  std::vector<bool> used(surveyed.packs.size());
  for (const Entry& entry : root.tree.entries) {
    for (const Extent& extent : entry.extents) {
      if (extent.pack == Extent::zeros) continue;
      append_extent(surveyed.extents, extent);
      used[extent.pack] = true;
    }
  }
  surveyed.is_moving = root.header.state == RootState::committed && std::ranges::count(used, false) > 0;
  return surveyed;
}

Survey survey_roots(const Store& store) {
  // Twice, because a key that was garbled in transit would otherwise hide a root, and cost it its packs.
  Inventory listed;
  for (int pass = 0; pass < 2; ++pass) {
    add_listed(store, keys::roots(main_scope), listed);
    add_listed(store, std::string(keys::untrusted_scopes), listed);
  }
  std::vector<Item>& items = listed[Kind::root];
  std::ranges::sort(items, {}, &Item::key);
  items.erase(std::ranges::unique(items, {}, &Item::key).begin(), items.end());

  constexpr std::size_t most_untrusted_extents = 8'000'000;
  std::size_t untrusted_extents = 0;
  Survey survey;
  std::mutex mutex;
  store.in_parallel(items.size(), [&](std::size_t i) {
    try {
      const auto root = read_root_at(store, items[i].scope, items[i].key);
      const std::scoped_lock lock(mutex);
      if (!root) return;
      SurveyedRoot& surveyed = survey.roots.emplace_back(summarise(items[i], *root));
      if (items[i].scope == main_scope) return;
      // Without its extents a root still keeps its packs, and is only never moved off them.
      untrusted_extents += surveyed.extents.size();
      if (untrusted_extents > most_untrusted_extents) surveyed.extents = std::vector<Extent>();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::damaged) throw;
      if (items[i].scope == main_scope) {
        throw error.within("cannot tell which packs are in use")
            .with_hint("restore that object, or delete it");
      }
      const std::scoped_lock lock(mutex);
      survey.unreadable.emplace(items[i].scope, error.what());
    }
  });
  std::ranges::sort(survey.roots, {}, [](const SurveyedRoot& root) -> auto& { return root.item.key; });
  return survey;
}

bool is_older_than(Timestamp time, Seconds span) {
  return span == Seconds(0) || now() - time > span;
}

}  // namespace tonnage::store::gc
