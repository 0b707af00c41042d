#include "matrix/yaml.hpp"

#include <map>
#include <sstream>

#include <re2/re2.h>
#include <yaml-cpp/eventhandler.h>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace tonnage::matrix {
namespace {

// Aliases can make a small file stand for a vast one.
constexpr std::size_t max_expanded_size = 16 * mib;
constexpr std::size_t cost_of_a_value = 64;
constexpr int max_merge_depth = 16;

Error syntax_error(const YAML::Exception& exception, const std::string& text, const std::string& file_name) {
  const int line_number = std::max(exception.mark.line, 0);
  Error error(ErrorKind::usage, "{}:{}: this is not valid YAML: {}", file_name, line_number + 1,
              printable(exception.msg));
  const auto lines = split(text, '\n');
  const std::string_view line = lines[std::min<std::size_t>(line_number, lines.size() - 1)];
  if (contains(line.substr(0, line.find_first_not_of(" \t")), '\t'))
    return error.with_hint("indent with spaces, not tabs");
  if (contains(line, '*')) return error.with_hint("a value that starts with * needs quotes, as in \"*.pte\"");
  if (exception.msg == YAML::ErrorMsg::MAP_VALUE)
    return error.with_hint("check the indentation; and a value that holds \": \" needs quotes");
  return error;
}

struct ContentDetector final : YAML::EventHandler {
  using Text = const std::string&;
  using Place = const YAML::Mark&;
  using Style = YAML::EmitterStyle::value;

  bool found = false;

  void OnScalar(Place, Text, YAML::anchor_t, Text) override { found = true; }
  void OnSequenceStart(Place, Text, YAML::anchor_t, Style) override { found = true; }
  void OnMapStart(Place, Text, YAML::anchor_t, Style) override { found = true; }
  void OnDocumentStart(Place) override {}
  void OnDocumentEnd() override {}
  void OnNull(Place, YAML::anchor_t) override {}
  void OnAlias(Place, YAML::anchor_t) override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
};

// YAML::Load would silently ignore a second document, and YAML::LoadAll never returns from a stray comma.
void require_one_document(const std::string& text, const std::string& file_name) {
  std::istringstream input(text);
  YAML::Parser parser(input);
  for (int document = 0; document < 3; ++document) {
    ContentDetector content;
    if (!parser.HandleNextDocument(content)) return;
    if (document > 0 && content.found) break;
  }
  throw Error(ErrorKind::usage, "{}: there is more after the first YAML document", file_name)
      .with_hint("look for a second `---`, or a line that is indented less than the first");
}

// Removes the first line from `text`, and returns it.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

// Returns whether `next` could be a command of its own, and nothing says that it continues `line`.
bool may_be_two_commands(std::string_view line, std::string_view next) {
  static const RE2 goes_on(R"((?:[;&|<>({,]|\\n|\b(?:do|then|else|in))$)", RE2::Latin1);
  return !RE2::PartialMatch(line, goes_on) && !contains(std::string_view("-&|<>;)"), next.front());
}

// Returns a scalar's source lines, without its quotes. A literal block has none, since YAML never joins them.
std::vector<std::string_view> lines_as_typed(std::string_view source, std::string_view value) {
  static const RE2 quoted(R"((?s)'(?:[^']|'')*|"(?:[^"\\]|\\.)*)", RE2::Latin1);
  if (source.starts_with('\'') || source.starts_with('"')) {
    re2::StringPiece all(source.data(), source.size());
    RE2::Consume(&all, quoted);
    return split(source.substr(1, source.size() - all.size() - 1), '\n');
  }
  if (source.starts_with('>')) take_line(source);
  std::vector<std::string_view> lines;
  for (std::string_view rest = trim(value); !source.empty() && !rest.empty();) {
    const std::string_view line = take_line(source);
    lines.push_back(line);
    if (!rest.starts_with(trim(line))) break;
    rest.remove_prefix(trim(line).size());
    if (rest.starts_with('\n')) lines.emplace_back();
    rest = trim(rest);
  }
  return lines;
}

}  // namespace

Yaml Yaml::parse(const std::string& text, const std::string& file_name) {
  // The parser's positions count bytes of UTF-8 without a byte order mark, so that is what it is given.
  const auto file = std::make_shared<File>(File{file_name, as_utf8(text, file_name)});
  try {
    require_one_document(file->text, file_name);
    return {file, YAML::Load(file->text), "the file", 1};
  } catch (const YAML::Exception& exception) {
    throw syntax_error(exception, file->text, file_name);
  }
}

Yaml::Yaml(std::shared_ptr<File> file, const YAML::Node& node, std::string key, int line)
    : file_(std::move(file)), node_(node), key_(std::move(key)), line_(line) {
  file_->bytes_read += cost_of_a_value + key_.size() + node_.Scalar().size();
  if (file_->bytes_read > max_expanded_size)
    throw error("aliases expand to more than {} MiB", max_expanded_size / mib);
  // The parser drops a first word that starts with ! or &, and leaves no trace of a lone !.
  if (const std::string_view start = source(); start.starts_with('!') || start.starts_with('&')) {
    throw error("{} starts with {}, which YAML takes for {} and drops", quote(key_),
                quote(start.substr(0, 1)), start.starts_with('!') ? "a YAML tag" : "an anchor")
        .with_hint("a value that starts with {} needs quotes", start.front());
  }
}

// Returns the file from this value on, after any ordinary anchor or standard tag. It is empty for a null.
std::string_view Yaml::source() const {
  static const RE2 properties(
      R"((?:(?:&[\w.\x80-\xff-]+|!!(?:str|int|float|bool|map|seq))(?:\s+(?:#[^\n]*)?)+)*)", RE2::Latin1);
  const std::size_t position = node_.IsNull() ? SIZE_MAX : node_.Mark().pos;
  if (position >= file_->text.size()) return {};
  re2::StringPiece rest(file_->text.data() + position, file_->text.size() - position);
  RE2::Consume(&rest, properties);
  return {rest.data(), rest.size()};
}

std::string Yaml::place() const {
  return fmt::format("{}:{}", file_->name, line_);
}

std::string Yaml::text() const {
  if (node_.IsNull()) throw error("{} has no value", quote(key_)).with_hint("to mean empty text, write \"\"");
  if (node_.IsSequence())
    throw error("{} must be one value, not a list", quote(key_))
        .with_hint("text that starts with [ needs quotes");
  if (node_.IsMap()) {
    throw error("{} must be one value, not a map", quote(key_))
        .with_hint("text that holds \": \" or starts with {{ needs quotes");
  }
  if (contains(node_.Scalar(), '\0')) throw error("{} holds a NUL character", quote(key_));
  if (node_.Scalar().find_first_of("\a\b\f\v") != std::string::npos) {
    throw error("{} holds a control character", quote(key_))
        .with_hint("between double quotes, \\b and the like are YAML's own escapes; use single quotes");
  }
  return node_.Scalar();
}

std::string Yaml::free_text() const {
  static const RE2 unlikely_comment(R"(^[ \t]+#[^\s#A-Za-z\x80-\xff])", RE2::Latin1);
  std::string value = text();
  if (source().starts_with(value) && RE2::PartialMatch(source().substr(value.size()), unlikely_comment)) {
    throw error("{} ends at its #, which YAML takes for a comment", quote(key_))
        .with_hint("put the value in quotes, or a space after the #");
  }
  return value;
}

std::string Yaml::script() const {
  // Programs that write YAML break a long value at the first space past this column.
  constexpr std::size_t wrapping_column = 80;
  std::string value = text();
  const std::string_view typed = source();
  const std::vector<std::string_view> lines = lines_as_typed(typed, value);
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    const std::string_view next = trim(lines[i + 1]);
    if (line.empty() || next.empty()) continue;
    const std::string_view before(file_->text.data(), line.end() - file_->text.data());
    if (before.size() - (before.rfind('\n') + 1) >= wrapping_column && !line.ends_with('\\')) continue;
    if (line.ends_with('\\') ? !typed.starts_with('"')
                             : !typed.starts_with('>') && may_be_two_commands(line, next)) {
      throw error("YAML joins the lines of {} with a space, after {}", quote(key_), quote(line))
          .with_hint("start the value with | to keep its lines, or with > and no \\ to join them");
    }
  }
  return value;
}

bool Yaml::boolean() const {
  bool value = false;
  if (!YAML::convert<bool>::decode(node_, value)) throw error("{} must be true or false", quote(key_));
  return value;
}

double Yaml::number() const {
  if (const auto value = parse_number(text())) return *value;
  throw error("{} must be a number, not {}", quote(key_), quote(text()));
}

std::vector<Yaml> Yaml::items() const {
  if (!node_.IsSequence()) return {*this};
  std::vector<Yaml> values;
  for (const YAML::Node& item : node_)
    values.push_back({file_, item, key_, item.IsNull() ? line_ : item.Mark().line + 1});
  return values;
}

std::vector<std::string> Yaml::texts() const {
  std::vector<std::string> values;
  for (const Yaml& item : items()) values.push_back(item.text());
  return values;
}

std::vector<Yaml> Yaml::members() const {
  return merged_members(0);
}

std::vector<Yaml> Yaml::members(std::string_view known) const {
  const std::vector<std::string> keys = split_list(known);
  std::vector<Yaml> values = members();
  for (const Yaml& value : values) {
    if (!contains(keys, value.key_)) {
      throw value.error("unknown key {}", quote(value.key_)).with_hint("{}", suggest(value.key_, keys));
    }
  }
  return values;
}

std::vector<Yaml> Yaml::merged_members(int depth) const {
  if (node_.IsNull()) return {};
  if (!node_.IsMap()) throw error("{} must be a map of `key: value` pairs", quote(key_));
  if (depth > max_merge_depth) throw error("merge keys are nested more than {} deep", max_merge_depth);
  std::vector<Yaml> values;
  std::vector<Yaml> merges;
  std::map<std::string, int> lines;
  for (const auto& pair : node_) {
    const int line = pair.first.Mark().line + 1;
    const Yaml value(file_, pair.second, Yaml(file_, pair.first, "a key", line).text(), line);
    if (const auto [first, is_new] = lines.emplace(value.key_, line); !is_new) {
      throw value.error("the key {} is repeated; it is also on line {}", quote(value.key_), first->second);
    }
    (value.key_ == "<<" ? merges : values).push_back(value);
  }
  for (const Yaml& source : merges.empty() ? merges : merges.front().items()) {
    for (const Yaml& value : source.merged_members(depth + 1)) {
      if (lines.emplace(value.key_, value.line_).second) values.push_back(value);
    }
  }
  return values;
}

}  // namespace tonnage::matrix
