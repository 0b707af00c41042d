// A strict view of a YAML file: scalars stay as typed, and every error names its line.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <yaml-cpp/yaml.h>

#include "base/error.hpp"

namespace tonnage::matrix {

// Every error that a Yaml throws has ErrorKind::usage.
class Yaml {
public:
  static Yaml parse(const std::string& text, const std::string& file_name);

  [[nodiscard]] bool is_text() const { return node_.IsScalar(); }
  [[nodiscard]] bool is_map() const { return node_.IsMap(); }

  // Returns the key that this value stands under, or that its list does.
  [[nodiscard]] const std::string& key() const { return key_; }

  // Returns a location such as "tonnage.yaml:14".
  [[nodiscard]] std::string place() const;

  [[nodiscard]] std::string text() const;
  // Like text(), but refuses a value cut short by a # that was probably not meant as a comment.
  [[nodiscard]] std::string free_text() const;
  // Like text(), but refuses a shell script whose separate commands YAML has joined into one line.
  [[nodiscard]] std::string script() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] double number() const;

  // A single value counts as a list of one.
  [[nodiscard]] std::vector<Yaml> items() const;
  [[nodiscard]] std::vector<std::string> texts() const;

  // Returns a map's values in file order, with merge keys applied. Refuses a repeated key.
  [[nodiscard]] std::vector<Yaml> members() const;

  // Also refuses a key that is not in the comma-separated `known`, and suggests the nearest.
  [[nodiscard]] std::vector<Yaml> members(std::string_view known) const;

  // Runs `parse` on the text, and adds this value's location to any error that it throws.
  template <typename Parse>
  auto parsed(const Parse& parse) const {
    const std::string value = text();
    return with_location([&] { return parse(value); });
  }

  template <typename Work>
  auto with_location(const Work& work) const {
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
