#include "base/json.hpp"

namespace tonnage {

Json parse_json(std::string_view text) {
  // Copying or printing a value recurses, so a deep one would overflow the stack.
  constexpr int deepest = 64;
  struct TooDeep {};
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > deepest) throw TooDeep();
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::exception&) {
    return {};
  } catch (const TooDeep&) {
    return {};
  }
}

std::string text_at(const Json& value, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  if (!value.contains(place) || value[place].is_null()) return "";
  return value[place].is_string() ? value[place].get<std::string>() : dump(value[place]);
}

}  // namespace tonnage
