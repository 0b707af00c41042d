#include "base/secret_patterns.hpp"

#include <array>
#include <functional>
#include <mutex>
#include <span>

#include <re2/re2.h>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace tonnage {
namespace {

struct SecretShape {
  std::string_view description;
  std::string_view keywords;  // comma-separated; every match contains one, ignoring case
  std::string_view pattern;   // its one group is the secret
};

// These match at the start of a word. A file with a match is refused, so none may match by chance.
constexpr auto credential_shapes = std::to_array<SecretShape>({
    {"a Hugging Face token", "hf_,api_org_", R"(((?:hf|api_org)_[A-Za-z0-9]{30,}))"},
    {"a GitHub token", "ghp_,gho_,ghu_,ghs_,ghr_,github_pat_",
     R"((gh[pousr]_[A-Za-z0-9]{30,}|ghs_\d+_[\w.-]{30,}|github_pat_\w{40,}))"},
    {"a GitLab token", "glpat-,glcbt-,glptt-,gldt-,glrt-", R"((gl(?:pat|cbt|ptt|dt|rt)-[\w.-]{20,}))"},
    {"an AWS access key", "akia", R"((AKIA[A-Z0-9]{16})\b)"},
    {"an AWS secret key", "secret",
     R"((?i:(?:aws_)?secret_?access_?key)["']? *[:=] *["']?([A-Za-z0-9+/]{40,}))"},
    {"an Azure key", "key=", R"((?:AccountKey|SharedAccessKey)=([A-Za-z0-9+/]{40,}=*))"},
    {"a Google key", "aiza,ya29.", R"((AIza[\w-]{35,}|ya29\.[\w.-]{40,}))"},
    {"a Slack token", "xox", R"((xox[abprs]-\d[\w-]{20,}))"},
    {"an API key", "sk-,nvapi-",
     R"((sk-(?:ant|proj|svcacct)-[\w-]{30,}|sk-[A-Za-z0-9]{32,}|nvapi-[\w-]{40,}))"},
    {"a package registry's token", "pypi-ag,npm_,dckr_pat_",
     R"((pypi-Ag[\w-]{40,}|npm_[A-Za-z0-9]{36,}|dckr_pat_[\w-]{20,}))"},
    {"a private key", "-----begin",
     R"(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+(?:[\w-]+: [\w ,.()-]+(?:\s|\\[rn])+)*)"
     R"(([A-Za-z0-9+/]{40,}=*(?:(?:[\r\n]|\\[rn])+ *[A-Za-z0-9+/=]{4,})*))"},
});

// Model cards and source code hold harmless examples of these, so they are masked and never refused.
constexpr auto sensitive_shapes = std::to_array<SecretShape>({
    {"a JSON web token", "eyj", R"(\b(eyJ[A-Za-z0-9]{8,}\.eyJ[\w-]{8,}(?:\.[\w-]*)?))"},
    {"a temporary AWS key", "asia", R"(\b(ASIA[A-Z0-9]{16})\b)"},
    {"a password in a URL", "@",
     R"(://[^\s/:@]*:([^\s/]+|\d*[^\s/:\d][^\s:]*)@)"},  // it may hold a /, unless that follows a port
    {"a token in a URL", "@", R"(://([\w-]{20,})@)"},
    {"a signed URL", "=",
     R"((?i:(?:[?&;]|\\u0026)(?:x-(?:amz|goog)-(?:signature|credential|security-token)|signature|sig|)"
     R"((?:access_|private_)?token|api_?key|(?:client_)?secret))=([^\s&"'<>]+))"},
    {"a Slack webhook", "hooks.slack", R"(hooks\.slack\.com/services/([\w/]+))"},
    {"an authorization header", "authorization",
     R"((?i:authorization[\\"']* *[:=,] *b?[\\"']*(?:basic|bearer|token|negotiate|oauth|api-?key)) +([^\s\\"']+))"},
    {"a key in a header", "authorization,api-key,-token",
     R"((?i:authorization|api-key|(?:private|job|auth|security)-token)["']? *: *b?["']?([\w+/=.~-]{16,}))"},
    {"a bearer token", "bearer", R"(\bBearer +([\w+/=.~-]{20,}))"},
    {"a request's signature", "signature=", R"(\bSignature=([0-9a-f]{64}))"},
    {"a connection string", "=",
     R"((?:(?i:accountkey|sharedaccess(?:key|signature)|password|; *pwd)|\bPwd)=([^\s;&"'{]+))"},
    {"a quoted password", "=", R"((?i:password|pwd)=["'{]([^\r\n"'}]+))"},
    {"a variable that a script sets", "=",
     R"((?:_TOKEN|_SECRET|API_KEY|SECRET_KEY|ACCESS_KEY)=["']?([\w+/=.~-]{16,}))"},
    {"a login for curl", " -u ,--user", R"( (?:-u|--user) +["']?[^\s:]+:([^\s"']{8,}))"},
    {"a request to mask", "add-mask", R"((?:::add-mask::|##\[add-mask\])([^\r\n]+))"},
});

// Recognises names such as hf_DistilBertForSequenceClassification. A real token has 34 letters after hf_.
bool is_identifier(std::string_view word) {
  if (!word.starts_with("hf_") || word.size() == 37) return false;
  static const RE2 camel_case(R"(hf_[a-z]*(?:[A-Z]{0,5}\d*[A-Z][a-z]{2,}){3,}[A-Z\d]*)");
  return RE2::FullMatch(word, camel_case);
}

// All shapes are one expression, so a text is read once.
class ShapeSearch {
public:
  // A visitor returns false to stop the scan.
  using Visitor = std::function<bool(const SecretShape&, const ShapeMatch&)>;

  explicit ShapeSearch(std::span<const SecretShape> more_shapes)
      : shapes_(credential_shapes.begin(), credential_shapes.end()) {
    shapes_.insert(shapes_.end(), more_shapes.begin(), more_shapes.end());
    for (const SecretShape& shape : shapes_)
      std::ranges::copy(split(shape.keywords, ','), std::back_inserter(keywords_));
  }

  void scan(std::string_view text, const Visitor& visit) const {
    // Compiling the expression would be a third of a quick command's time, and few messages need it.
    if (text.size() < 1024 && !has_keyword(text)) return;
    std::call_once(compiled_, [this] { regex_.emplace(combined_pattern(), RE2::Latin1); });
    std::vector<re2::StringPiece> groups(1 + shapes_.size());
    const auto view = [](re2::StringPiece piece) { return std::string_view(piece.data(), piece.size()); };
    const int count = static_cast<int>(groups.size());
    for (std::size_t at = 0; regex_->Match(text, at, text.size(), RE2::UNANCHORED, groups.data(), count);
         at = groups.front().end() - text.data()) {
      const auto secret =
          std::find_if(groups.begin() + 1, groups.end(), [](auto one) { return !one.empty(); });
      if (is_identifier(view(*secret))) continue;
      if (!visit(shapes_[secret - groups.begin() - 1], {view(*secret), view(groups.front())})) return;
    }
  }

private:
  [[nodiscard]] bool has_keyword(std::string_view text) const {
    const std::string lowered = to_lower(text);
    return std::ranges::any_of(keywords_,
                               [&](auto keyword) { return lowered.find(keyword) != std::string::npos; });
  }

  [[nodiscard]] std::string combined_pattern() const {
    // A word also starts after an escaped line end, a colour code, or an encoded space, = or :.
    std::string pattern = R"((?:^|[^\w-]|\\[nrt]|\x1b\[[0-9;]*m|%3[AD]|%20)(?:)";
    for (const SecretShape& shape : credential_shapes) pattern.append(shape.pattern).append("|");
    pattern.back() = ')';
    for (const SecretShape& shape : std::span(shapes_).subspan(credential_shapes.size()))
      pattern.append("|").append(shape.pattern);
    return pattern;
  }

  std::vector<std::string_view> keywords_;
  std::vector<SecretShape> shapes_;
  mutable std::once_flag compiled_;
  mutable std::optional<RE2> regex_;
};

// Visits each run of ASCII that is long enough to hold a credential. It skips weights eight bytes at a time.
void for_each_text(std::string_view bytes, const std::function<void(std::string_view)>& visit) {
  constexpr std::size_t word = sizeof(std::uint64_t);
  const auto is_ascii_word = [&](std::size_t at) {
    return at + word <= bytes.size() &&
           (load_unaligned<std::uint64_t>(&bytes_of(bytes)[at]) & 0x8080808080808080) == 0;
  };
  for (std::size_t at = 0; at < bytes.size(); at += word) {
    if (!is_ascii_word(at)) continue;
    std::size_t begin = at;
    while (is_ascii_word(at)) at += word;
    std::size_t end = at;
    const auto is_ascii = [&](std::size_t index) { return (bytes[index] & 0x80) == 0; };
    while (begin > 0 && is_ascii(begin - 1)) --begin;
    while (end < bytes.size() && is_ascii(end)) ++end;
    if (constexpr std::size_t shortest_credential = 20; end - begin >= shortest_credential)
      visit(bytes.substr(begin, end - begin));
  }
}

bool is_one_of(std::string_view word, std::string_view list) {
  return contains(split(list, ','), word);
}

bool is_secret_word(std::string_view word) {
  constexpr std::string_view whole_words =
      "secrets,pass,passphrase,pwd,credential,credentials,creds,key,pat,jwt,auth,authorization,cookie,dsn,"
      "sas";
  constexpr std::string_view endings =
      "token,secret,password,passwd,apikey,secretkey,accesskey,privatekey,accountkey,authkey,"
      "connectionstring";
  return is_one_of(word, whole_words) ||
         std::ranges::any_of(split(endings, ','), [&](auto ending) { return word.ends_with(ending); });
}

// Recognises names such as eos_token and forward_pass, in which the word before shows that it is no secret.
bool is_ordinary_use(std::string_view before, std::string_view word) {
  if (word == "token") {
    return is_one_of(
        before,
        "eos,bos,pad,padding,unk,sep,cls,mask,eot,eom,eod,sos,start,end,stop,special,blank,image,"
        "placeholder,next,first,last,per,max,min,num,top");
  }
  if (word == "key")
    return is_one_of(before, "sort,partition,dict,text,label,output,metric,object,model,step");
  if (word == "auth") return is_one_of(before, "use,no,enable,disable");
  return word == "pass" && is_one_of(before, "forward,backward,single,multi,first,second,compiler,opt,num");
}

}  // namespace

bool is_secret_variable(std::string_view name, std::string_view value) {
  // A name that ends in one of these says where a secret is or how it is used, and does not hold one.
  constexpr std::string_view settings =
      "file,path,dir,url,uri,sock,host,user,name,type,dtype,mode,method,format,length,limit,count,size,ids";
  const std::string lowered = to_lower(name);
  // A variable that starts with SECRET_ is a secret, whatever it holds.
  if (lowered.starts_with("secret_") || lowered.ends_with("connection_string")) return true;
  if (lowered == "pwd" || lowered.ends_with("token_id") || lowered.ends_with("cache_key") ||
      lowered.ends_with("public_key"))
    return false;
  std::vector<std::string_view> words = split(lowered, '_');
  for (std::string_view& word : words) word = word.substr(0, word.find_last_not_of("0123456789") + 1);
  if (is_one_of(words.back(), settings) || std::ranges::none_of(words, is_secret_word)) return false;

  static const RE2 model_token(R"(<[^\s]+>|\[[A-Z_]+\]|\d{1,9})");
  static const RE2 generated(R"([A-Za-z0-9+/=]{20})");
  if (contains(words, "token") && RE2::FullMatch(value, model_token)) return false;
  if (RE2::PartialMatch(value, generated)) return true;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (is_secret_word(words[i]) && (i == 0 || !is_ordinary_use(words[i - 1], words[i]))) return true;
  }
  return false;
}

bool is_credential_variable(std::string_view name, std::string_view value) {
  // A test server's key is often a short, plain word, which a tokenizer's vocabulary would contain too.
  constexpr std::size_t shortest = 16;
  return value.size() >= shortest &&
         is_one_of(
             name,
             "AWS_SECRET_ACCESS_KEY,AWS_SESSION_TOKEN,AWS_CONTAINER_AUTHORIZATION_TOKEN,AZURE_STORAGE_KEY,"
             "AZURE_CLIENT_SECRET,HF_TOKEN,HUGGING_FACE_HUB_TOKEN,WANDB_API_KEY,NGC_API_KEY,GITHUB_TOKEN,"
             "GH_TOKEN,ACTIONS_ID_TOKEN_REQUEST_TOKEN,ACTIONS_RUNTIME_TOKEN,CI_JOB_TOKEN,"
             "BUILDKITE_AGENT_ACCESS_TOKEN");
}

std::vector<std::string_view> find_url_passwords(std::string_view text) {
  constexpr std::string_view mark = "://";
  // A user name as short as "ubuntu" is not a token.
  constexpr std::size_t shortest_token = 20;
  std::vector<std::string_view> found;
  const auto read_login = [&](std::string_view login) {
    const std::string_view user = login.substr(0, login.find(':'));
    if (user.size() >= shortest_token) found.push_back(user);
    if (user.size() < login.size()) found.push_back(login.substr(user.size() + 1));
  };
  for (std::size_t at = 0; (at = text.find(mark)) != std::string_view::npos;) {
    text.remove_prefix(at + mark.size());
    const std::string_view authority = text.substr(0, text.find_first_of("/ \n"));
    const std::size_t last = authority.rfind('@');
    if (last == std::string_view::npos) continue;
    read_login(authority.substr(0, last));
    // People leave an @ unescaped in a password, but there may also be one in a query, or in the list or
    // JSON that holds the URL.
    const std::size_t host_end = authority.find_first_of("?#,;\"'\t\r", authority.find('@'));
    if (host_end < last) read_login(authority.substr(0, authority.rfind('@', host_end)));
  }
  return found;
}

std::vector<ShapeMatch> find_secret_shapes(std::string_view text) {
  static const ShapeSearch search(sensitive_shapes);
  std::vector<ShapeMatch> matches;
  search.scan(text, [&](const SecretShape& /*shape*/, const ShapeMatch& match) {
    matches.push_back(match);
    return true;
  });
  return matches;
}

std::optional<std::string> find_credential_shape(std::string_view text) {
  static const ShapeSearch search({});
  std::optional<std::string> found;
  const auto note = [&](const SecretShape& shape, const ShapeMatch& match) {
    // Instructions show a token as hf_xxxx...
    if (!found && to_lower(match.secret).find("xxxxxxxxxxxx") == std::string::npos) found = shape.description;
    return !found;
  };
  for_each_text(text, [&](std::string_view part) { search.scan(part, note); });
  return found;
}

}  // namespace tonnage
