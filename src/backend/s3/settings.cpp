#include "backend/s3/settings.hpp"

#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace tonnage::backend::s3 {
namespace {

using Section = std::map<std::string, std::string>;
using Sections = std::map<std::string, Section>;

os::Path aws_file(const std::string& variable, std::string_view usual_name) {
  const std::string path = os::env(variable).value_or(fmt::format("~/.aws/{}", usual_name));
  const auto home = os::env("HOME");
  return home && path.starts_with("~/") ? *home + path.substr(1) : path;
}

os::Path config_file() {
  return aws_file("AWS_CONFIG_FILE", "config");
}

os::Path credentials_file() {
  return aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials");
}

// "[ profile  'a b' ]" gives "profile a b".
std::string section_name(std::string_view line) {
  std::string inside(line.substr(1, line.find(']') - 1));
  std::erase_if(inside, [](char c) { return c == '"' || c == '\''; });
  std::vector<std::string> words;
  for (const std::string_view word : split(inside, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return join(words, " ");
}

// Unknown lines are skipped, because other tools keep their own settings in these files.
Sections read_sections(const os::Path& path) {
  const std::string text = os::read_file(path).value_or("");
  Sections sections;
  Section* section = nullptr;
  std::string parent;  // the last setting without a value, and a dot
  std::size_t parent_indent = 0;
  for (const std::string_view whole_line : split(text, '\n')) {
    const std::string_view line = trim(whole_line);
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      section = &sections[section_name(line)];
      parent.clear();
    } else if (section != nullptr && equals != std::string_view::npos && line[0] != '#' && line[0] != ';') {
      const std::size_t indent = whole_line.find_first_not_of(" \t");
      if (indent <= parent_indent) parent.clear();
      const std::string name = parent + to_lower(trim(line.substr(0, equals)));
      if (const std::string_view value = trim(line.substr(equals + 1)); !value.empty()) {
        (*section)[name] = value;
      } else if (parent.empty()) {
        parent = name + ".";
        parent_indent = indent;
      }
    }
  }
  return sections;
}

std::string parse_region(const std::string& text) {
  if (!is_region_name(text)) throw Error(ErrorKind::usage, "{} is not a region", quote(text));
  return text;
}

Addressing parse_addressing(const std::string& text) {
  if (text == "auto") return Addressing::automatic;
  if (text == "path") return Addressing::path;
  if (text == "virtual") return Addressing::virtual_host;
  throw Error(ErrorKind::usage, "{} is not an addressing style", quote(text))
      .with_hint("choose from auto, path, virtual");
}

std::string parse_ca_bundle(const std::string& path) {
  if (!os::info(path)) throw Error(ErrorKind::usage, "there is no file {}", quote(path));
  return path;
}

std::uint64_t parse_attempts(const std::string& text) {
  const std::uint64_t count = parse_unsigned(text).value_or(0);
  if (count == 0) throw Error(ErrorKind::usage, "{} is not a whole number above zero", quote(text));
  return count;
}

// A name with a dot would not match the certificate's wildcard, and other characters are illegal in a host.
bool is_host_label(std::string_view bucket) {
  return bucket.size() <= 63 &&
         bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

net::Url aws_url(std::string_view service, std::string_view region) {
  return {.scheme = "https", .host = fmt::format("{}.{}.{}", service, region, aws_domain(region))};
}

}  // namespace

std::optional<std::string> Profile::get(const std::string& setting) const {
  const auto found = settings.find(setting);
  return found != settings.end() ? std::optional(found->second) : std::nullopt;
}

std::string selected_profile_name() {
  return os::env("AWS_PROFILE").value_or(os::env("AWS_DEFAULT_PROFILE").value_or("default"));
}

std::optional<Profile> load_profile(const std::string& name) {
  Sections credentials = read_sections(credentials_file());
  Sections config = read_sections(config_file());
  const std::string heading = name == "default" && config.contains(name) ? name : "profile " + name;
  if (!credentials.contains(name) && !config.contains(heading)) return std::nullopt;
  Profile profile{name, credentials[name]};
  // A token from one file must not be paired with keys from the other.
  if (profile.get("aws_access_key_id")) config[heading].erase("aws_session_token");
  profile.settings.merge(config[heading]);
  if (const auto services = profile.get("services")) profile.settings.merge(config["services " + *services]);
  return profile;
}

Profile require_profile(const std::string& name) {
  if (auto profile = load_profile(name)) return std::move(*profile);
  throw Error(ErrorKind::usage, "there is no profile {} in {}", quote(name), profile_files());
}

std::string profile_files() {
  return fmt::format("{} or {}", quote(credentials_file().native()), quote(config_file().native()));
}

Settings Settings::load(const std::string& own_profile) {
  const Profile profile = own_profile.empty() ? load_profile(selected_profile_name()).value_or(Profile())
                                              : require_profile(own_profile);
  Settings settings{own_profile};
  // An upper-case name is an environment variable, and a lower-case one is a setting of the profile.
  const auto read_setting = [&](auto& into, std::initializer_list<std::string> names, const auto& parse) {
    for (const std::string& name : names) {
      const bool in_profile = name == to_lower(name);
      const auto text = in_profile ? profile.get(name) : os::env(name);
      if (!text || (!in_profile && !own_profile.empty())) continue;
      try {
        into = parse(*text);
        return;
      } catch (const Error& error) {
        throw error.within(in_profile ? fmt::format("{} in the profile {}", name, quote(profile.name))
                                      : name);
      }
    }
  };
  read_setting(settings.region, {"AWS_REGION", "AWS_DEFAULT_REGION", "region"}, parse_region);
  read_setting(settings.s3_endpoint,
               {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "s3.endpoint_url", "endpoint_url"},
               net::Url::parse);
  read_setting(settings.sts_endpoint,
               {"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL", "sts.endpoint_url", "endpoint_url"},
               net::Url::parse);
  read_setting(settings.addressing, {"TONNAGE_S3_ADDRESSING", "s3.addressing_style"}, parse_addressing);
  read_setting(settings.ca_bundle, {"AWS_CA_BUNDLE", "ca_bundle"}, parse_ca_bundle);
  read_setting(settings.max_attempts, {"AWS_MAX_ATTEMPTS", "max_attempts"}, parse_attempts);
  settings.stall_timeout = net::read_stall_timeout();
  return settings;
}

net::Url Settings::bucket_url(const std::string& bucket, const std::string& bucket_region) const {
  net::Url url = s3_endpoint.value_or(aws_url("s3", bucket_region));
  // A custom endpoint gets path addressing by default, because few self-hosted services have wildcard DNS.
  const bool prefers_host = addressing == Addressing::virtual_host ||
                            (addressing == Addressing::automatic && !s3_endpoint && is_host_label(bucket));
  if (prefers_host && !url.has_numeric_host()) {
    url.host = bucket + "." + url.host;
  } else {
    url.path += "/" + bucket;
  }
  return url;
}

net::Url Settings::sts_url() const {
  return sts_endpoint.value_or(aws_url("sts", region));
}

bool is_region_name(std::string_view text) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return !text.empty() && std::ranges::all_of(text, allowed);
}

std::string aws_domain(std::string_view region) {
  return region.starts_with("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

}  // namespace tonnage::backend::s3
