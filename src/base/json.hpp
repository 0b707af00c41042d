// JSON as tonnage writes it: keys in the order given, optional values as null.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/units.hpp"

namespace tonnage {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8, as in a log or a file name, become U+FFFD. No indent means one line.
inline std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// Null when `text` is not JSON, or is nested beyond reason. It gives no message, which might quote a secret.
Json parse_json(std::string_view text);

// Returns the value at a JSON pointer such as "/user/login" as text, or "" if it is absent or null.
std::string text_at(const Json& value, const std::string& pointer);

// The library would cast any number to an integer member, and that is undefined for one like 1e30.
template <typename Value>
Value member_or(const Json& object, const char* name, const Value& otherwise) {
  if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
    const auto fits = [](const Json& number) {
      if (number.is_number_unsigned()) return std::in_range<Value>(number.get<std::uint64_t>());
      return number.is_number_integer() && std::in_range<Value>(number.get<std::int64_t>());
    };
    if (const auto member = object.find(name); member != object.end() && !fits(*member)) {
      throw Error(ErrorKind::damaged, "`{}` is not a whole number within its range", name);
    }
  }
  return object.value(name, otherwise);
}

}  // namespace tonnage

namespace nlohmann {

template <typename Value>
struct adl_serializer<std::optional<Value>> {
  static void to_json(tonnage::Json& json, const std::optional<Value>& value) {
    json = value ? tonnage::Json(*value) : tonnage::Json();
  }
  static void from_json(const tonnage::Json& json, std::optional<Value>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<Value>());
  }
};

template <>
struct adl_serializer<tonnage::Seconds> {
  static void to_json(tonnage::Json& json, tonnage::Seconds value) { json = value.count(); }
  static void from_json(const tonnage::Json& json, tonnage::Seconds& value) {
    value = tonnage::Seconds(json.get<double>());
  }
};

template <>
struct adl_serializer<tonnage::Timestamp> {
  static void to_json(tonnage::Json& json, tonnage::Timestamp value) {
    json = value == tonnage::Timestamp() ? tonnage::Json() : tonnage::Json(tonnage::format_timestamp(value));
  }
  static void from_json(const tonnage::Json& json, tonnage::Timestamp& value) {
    const auto time =
        json.is_null() ? tonnage::Timestamp() : tonnage::parse_timestamp(json.get<std::string>());
    if (!time) throw tonnage::Error(tonnage::ErrorKind::damaged, "{} is not a time", tonnage::dump(json));
    value = *time;
  }
};

}  // namespace nlohmann

#define TONNAGE_JSON_FROM(member) \
  nlohmann_json_t.member = ::tonnage::member_or(nlohmann_json_j, #member, nlohmann_json_default_obj.member);

// Makes a struct readable from and writable to Json by its member names. An absent member keeps its
// default and an unknown one is ignored, so a stored document can gain fields.
#define TONNAGE_JSON_FIELDS(Type, ...)                                                   \
  inline void to_json(::tonnage::Json& nlohmann_json_j, const Type& nlohmann_json_t) {   \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))             \
  }                                                                                      \
  inline void from_json(const ::tonnage::Json& nlohmann_json_j, Type& nlohmann_json_t) { \
    const Type nlohmann_json_default_obj{};                                              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TONNAGE_JSON_FROM, __VA_ARGS__))            \
  }
