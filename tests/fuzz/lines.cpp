// What fits on a line or a few: headers, locations, credentials, the kernel's files, keys and variables.
#include <cstdlib>

#include "backend/s3/credentials/credentials.hpp"
#include "backend/s3/s3_backend.hpp"
#include "base/secret_patterns.hpp"
#include "base/text.hpp"
#include "ci/job.hpp"
#include "one_object_backend.hpp"
#include "os/directory.hpp"
#include "os/linux/proc.hpp"
#include "store/upkeep/leftovers.hpp"
#include "subject.hpp"

namespace tonnage::fuzz {
namespace {

namespace gc = store::gc;
namespace keys = store::keys;

constexpr const char* sample_credentials =
    R"({"AccessKeyId":"a","SecretAccessKey":" b ","SessionToken":"c","Expiration":"2027-01-02T03:04:05Z"})";

// Whether a file system, a proxy and a bucket would all take it for the same place.
bool is_plain_path(std::string_view path) {
  return is_printable(path) && std::ranges::none_of(split(path, '/'), [](std::string_view name) {
           return name.empty() || name == "." || name == "..";
         });
}

void check_header_lines(std::string_view input) {
  net::HttpResponse response;
  for (const std::string_view line : split(input, '\n')) response.add_header_line(line);
  net::HttpResponse echo;
  for (const auto& [name, value] : response.headers) {
    require(name == to_lower(name) && value == trim(value), "a header has one spelling");
    echo.add_header_line(fmt::format("{}: {}\r\n", name, value));
  }
  require(echo.headers == response.headers, "headers read back as written");
}

void check_location(std::string_view input) {
  using backend::s3::Location;
  const auto location = accepted(ErrorKind::usage, [&] { return Location::parse(input); });
  if (!location) return;
  const std::string path = location->bucket + "/" + location->prefix;
  require(path.ends_with('/') && is_plain_path(path + "key"), "a key stays under its prefix");
  require(location->bucket.find_first_of("/:@?#%\\ ") == std::string::npos, "a bucket cannot redirect a URL");
  require(Location::parse("s3://" + path) == location, "a location reads back as written");
}

// Stops short of accept_credentials, which would have every input masked for the rest of the run.
void check_credentials_json(std::string_view input) {
  const auto issued = accepted(ErrorKind::unreachable, [&] {
    return backend::s3::check_credentials(
        backend::s3::parse_credentials_json(std::string(input), "the input"));
  });
  if (!issued) return;
  require(!issued->anonymous() && !issued->secret_key.empty(), "accepted keys are complete");
  for (const std::string& value : {issued->access_key, issued->secret_key, issued->session_token})
    require(is_printable(value), "a key cannot add a header");
  if (issued->expiry) format_timestamp(*issued->expiry);
}

// A line with a password, a line with what precedes its URL, then what follows.
void check_url_passwords(std::string_view input) {
  for (const std::string_view found : find_url_passwords(input))
    require(input.find(std::string(found)) != std::string_view::npos, "a password is part of its text");

  const auto [password, around] = split_first_line(input);
  const auto [before, after] = split_first_line(around);
  if (password.find_first_of("/ ") != std::string::npos) return;
  // A password with an @ in it is certain only where nothing but a path or a space follows the host.
  for (const char end : std::string_view(contains(password, '@') ? "/ " : "/ ?#,;\"'\t\r\n")) {
    const std::string text = fmt::format("{}https://me:{}@host{}{}", before, password, end, after);
    require(contains(find_url_passwords(text), password), "a password is found, whatever surrounds its URL");
  }
}

std::string process_status_of(std::string_view program) {
  return fmt::format("9 ({}) S 7 9 9 0 -1 0 1 0 0 0 2 3 0 0 20 0 1 0 55 4096 12 18446744073709551615\n",
                     program);
}

// A line with a label, then a file.
void check_kernel_files(std::string_view input) {
  const auto [label, text] = split_first_line(input);
  const std::string_view value = os::labelled_value(text, label);
  require(!contains(value, '\n') && (value.empty() || ("\n" + text).find("\n" + label) != std::string::npos),
          "a value is from the one line that has its label");
  require(!os::leading_number(value) || std::isdigit(value.front()) != 0, "a number starts its text");

  os::parse_process_status(text);
  require(os::parse_process_status(process_status_of(text)) == os::ProcessStatus{7, 12},
          "no program's name can pass for its parent or its size");

  if (const auto cores = os::parse_cpu_quota(text))
    require((*cores == 0) == (os::leading_number(text) == 0), "any share of a core counts as one");
}

void check_listed_key(std::string_view input) {
  const auto parsed = keys::parse(std::string(input));
  if (!parsed) return;
  require(is_plain_path(input), "only a plain key is collected");
  require(input.starts_with(keys::of(parsed->kind, parsed->scope)),
          "a key is credited to the scope and kind that it lies in");
  require(parsed->kind != store::Kind::pack ||
              keys::of(store::Kind::pack, parsed->scope, {keys::id_of(input)}) == input,
          "a pack has one key");
}

// A line with a scope, then a name.
void check_written_keys(std::string_view input) {
  const auto [scope, name] = split_first_line(input);
  if (scope.empty() || name.empty()) return;
  const std::string digest = chunk::digest_of(bytes_of(input)).hex();
  const std::map<store::Kind, store::Key> written = {
      {store::Kind::pack, keys::of(store::Kind::pack, scope, {digest.substr(0, 32)})},
      {store::Kind::root, store::RootAddress{scope, name, store::make_root_id({.run = name})}.key()},
      {store::Kind::hint, keys::of(store::Kind::hint, scope, {digest})},
      {store::Kind::cache_entry, keys::of(store::Kind::cache_entry, scope, {digest})},
      {store::Kind::checkpoint, keys::of(store::Kind::checkpoint, scope, {name})},
      {store::Kind::inputs, keys::of(store::Kind::inputs, scope, {name})},
      {store::Kind::run_start, keys::of(store::Kind::run_start, scope, {name})},
      {store::Kind::run_order, keys::of(store::Kind::run_order, scope) + keys::descending(input.size())},
      {store::Kind::series, keys::of(store::Kind::series, store::main_scope, {name, scope})},
  };
  for (const auto& [kind, key] : written)
    require(store::keys::is_of(kind, key), "the collector sees what is written under any name");
}

void check_root_pointer(std::string_view input) {
  const gc::StoredObject hint{{}, {.scope = "pr-1"}};
  const auto root = gc::read_root_pointer(store_holding(valid_marker, with_checksum(input)), hint);
  require(!root || (root->starts_with(keys::of(store::Kind::root, hint.scope)) && is_plain_path(*root)),
          "a hint can name only a root of its own scope");
}

// A line with a pattern, then a path.
void check_glob(std::string_view input) {
  const auto [pattern, path] = split_first_line(input);
  require(os::glob_matches(path, path) && os::glob_matches("**/*", path),
          "a path matches itself and everything");
  const bool is_literal = pattern.find_first_of("*?[\\") == std::string::npos && is_printable(pattern + path);
  const bool matches = os::glob_matches(pattern, path);
  require(!is_literal || matches == (pattern == path), "a plain pattern matches one path");
}

// The job under these variables, each of which takes a line of the input.
std::optional<ci::Job> job_under(const std::vector<std::string>& names, std::string_view input) {
  const auto values = split(input, '\n');
  for (std::size_t i = 0; i < std::min(names.size(), values.size()); ++i)
    ::setenv(names[i].c_str(), std::string(values[i]).c_str(), 1);
  auto job = accepted(ErrorKind::usage, ci::detect_job);
  for (const std::string& name : names) ::unsetenv(name.c_str());
  return job;
}

void check_ci_variables(std::string_view input) {
  for (const std::string_view names : {
           "GITHUB_ACTIONS,GITHUB_REF,GITHUB_EVENT_NAME,GITHUB_RUN_ATTEMPT,TONNAGE_ATTEMPT",
           "GITLAB_CI,CI_MERGE_REQUEST_IID,CI_PIPELINE_SOURCE,CI_COMMIT_BRANCH,CI_DEFAULT_BRANCH,CI_COMMIT_"
           "TAG",
           "BUILDKITE,BUILDKITE_PULL_REQUEST,BUILDKITE_SOURCE,BUILDKITE_BRANCH,BUILDKITE_PIPELINE_DEFAULT_"
           "BRANCH,"
           "BUILDKITE_RETRY_COUNT,BUILDKITE_REPO,BUILDKITE_PULL_REQUEST_REPO",
       }) {
    // Each provider's second variable tells a pull request, when it starts like this.
    const auto job = job_under(split_list(names), fmt::format("true\nrefs/pull/7{}", input));
    require(!job || job->scope.value_or("").starts_with("pr-"), "no variable makes a pull request trusted");
    job_under(split_list(names), fmt::format("true\n{}", input));
  }
}

}  // namespace

std::vector<Subject> lines_subjects() {
  const std::string root_id = store::make_root_id({});
  const std::string id(32, 'a');
  return {
      {check_header_lines, {"ETag: \"a\"\r\nx-amz-meta:  b:c \r\n folded\r\netag:\r\n\r\n"}},
      {check_location, {"s3://bucket", "s3://a.b-c_d//pre fix/\xc3\xa9/.a/"}},
      {check_credentials_json,
       {sample_credentials, R"({"AccessKeyId":1,"SecretAccessKey":[],"Token":"\u00e9"})"}},
      {check_url_passwords,
       {"p@ss:word\nINDEX=\nsimple", "password\ngit://aaaaaaaaaaaaaaaaaaaa@h \nmail=a@b"}},
      {check_kernel_files,
       {"Pss:\nRss: 9 kB\nPss:\t 12 kB\n", "0::\n150000 100000\n", "\nmax 100000\n",
        "\n" + process_status_of("a) b")}},
      {check_listed_key,
       {keys::of(store::Kind::pack, "main", {id}), keys::of(store::Kind::root, "PR 1", {"a/b"}) + root_id,
        keys::of(store::Kind::hint, "pr-1", {id + id}), keys::of(store::Kind::split, "main", {"7", "2", id}),
        keys::of(store::Kind::series, store::main_scope, {"a", "b"}),
        keys::of(store::Kind::checkpoint, "maim", {"a"})}},
      {check_written_keys, {"main\nowner/Model", "a." + id.substr(0, 24) + "\n.."}},
      {check_root_pointer, {fmt::format(R"({{"name":"a","root":"{}","pack":"0b"}})", root_id)}},
      {check_glob, {"./**/a?/[b-d]*/\nx/ab/c/d", "a\na"}},
      {check_ci_variables,
       {"/merge\npush\n2\n3", "refs/heads/main\nschedule", "\npush\nmain\nmain\nv1",
        "false\nwebhook\nmain\nmain\n1\ngit@host:a/b.git\nhttps://host/c/b.git"}},
  };
}

}  // namespace tonnage::fuzz
