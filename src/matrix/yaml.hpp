// A strict view of a YAML file: scalars stay as typed, and every complaint names its line.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <yaml-cpp/yaml.h>

#include "base/error.hpp"

namespace tonnage::matrix {

// Everything that it refuses is an ErrorKind::usage.
class Yaml {
public:
  static Yaml parse(const std::string& text, const std::string& file_name);

  [[nodiscard]] bool is_text() const { return node_.IsScalar(); }
  [[nodiscard]] bool is_map() const { return node_.IsMap(); }

  // The key that this value stands under, or that its list does.
  [[nodiscard]] const std::string& key() const { return key_; }

  // "tonnage.yaml:14"
  [[nodiscard]] std::string place() const;

  [[nodiscard]] std::string text() const;
  // Free text, in which a # may not have been meant as a comment.
  [[nodiscard]] std::string prose() const;
  // A shell script, whose lines YAML may have joined.
  [[nodiscard]] std::string script() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] double number() const;

  // A single value counts as a list of one.
  [[nodiscard]] std::vector<Yaml> items() const;
  [[nodiscard]] std::vector<std::string> texts() const;

  // A map's values in file order, with merge keys applied. Refuses a repeated key.
  [[nodiscard]] std::vector<Yaml> members() const;

  // Also refuses a key that is not in the comma-separated `known`, and suggests the nearest.
  [[nodiscard]] std::vector<Yaml> members(std::string_view known) const;

  // Runs `parse` on the text, and gives any complaint of its own this value's place.
  template <typename Parse>
  auto parsed(const Parse& parse) const {
    const std::string value = text();
    return in_place([&] { return parse(value); });
  }

  template <typename Work>
  auto in_place(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      throw error.within(place());
    }
  }

  template <typename... Args>
  [[nodiscard]] Error error(fmt::format_string<Args...> format, Args&&... args) const {
    return Error(ErrorKind::usage, format, std::forward<Args>(args)...).within(place());
  }

private:
  struct File {
    std::string name;
    std::string text;
    std::size_t bytes_read = 0;  // with every alias expanded
  };

  Yaml(std::shared_ptr<File> file, const YAML::Node& node, std::string key, int line);
  [[nodiscard]] std::string_view source() const;
  [[nodiscard]] std::vector<Yaml> merged_members(int depth) const;

  std::shared_ptr<File> file_;
  YAML::Node node_;
  std::string key_;
  int line_;
};

}  // namespace tonnage::matrix
