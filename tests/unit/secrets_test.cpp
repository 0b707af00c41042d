#include "base/secrets.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/secret_patterns.hpp"
#include "base/string_search.hpp"
#include "base/text.hpp"
#include "ledger/record.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

// Made up on the spot, so that this file holds nothing that a scanner would report.
std::string made_up(std::size_t length, std::string_view alphabet = "aB3dE6gH9jK2mN5") {
  std::string text;
  while (text.size() < length) text += alphabet[text.size() % alphabet.size()];
  return text;
}

// Each is what comes before a secret, the secret, and what follows.
using Sighting = std::array<std::string, 3>;

std::vector<Sighting> credentials() {
  return {
      {"token=", "hf_" + made_up(34), "."},
      {R"({"log": "a\n)", "ghp_" + made_up(36), R"("})"},
      {"\x1b[1m", "github_pat_" + made_up(82), "\x1b[0m"},
      {"", "glpat-" + made_up(20), ""},
      {"-----BEGIN EC PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n", made_up(64),
       "\n-----"},
      {"", "xoxb-1" + made_up(30), ""},
      {"", "AIza" + made_up(35), ""},
      {"", "npm_" + made_up(36), ""},
      {"", "AKIA" + made_up(16, "Q7XZ"), ""},
      {"id ", "AKIA" + made_up(16, "Q7XZ"), ","},
      {"aws_secret_access_key = ", made_up(40), "\n"},
      {"AccountName=a;AccountKey=", made_up(86) + "==", ";Suffix=b"},
      {"'", "sk-proj-" + made_up(60), "'"},
      {"-----BEGIN RSA PRIVATE KEY-----\n",
       join(std::vector(26, made_up(64)), "\n") + "\naB3dE6==", "\n-----END RSA PRIVATE KEY-----"},
  };
}

std::vector<Sighting> sensitive_texts() {
  return {
      {"https://h/x?X-Amz-Expires=9&X-Amz-Signature=", made_up(64), "&x-id=GetObject"},
      {"https://h/x?sv=1&sig=", "a%2Fb", " failed"},
      {"postgres://me:", "p@w", "@db/x"},
      {"s3://key:", "a/b+c", "@bucket/x"},
      {"https://", made_up(40), "@h/repo.git"},
      {"> Authorization: Bearer ", "abc.def", "\r\n"},
      {"{'authorization': 'Basic ", "bWU6cHc=", "'}"},
      {"", "ASIA" + made_up(16, "Q7XZ"), ""},
      {"https://hooks.slack.com/services/", "T1/B2/c3", ""},
      {"Bearer ", made_up(30), ""},
      {"[('Authorization', 'ApiKey ", "abc", "')]"},
      {R"({\"Authorization\": \"Basic )", "abc", R"(\"})"},
      {"Pwd=", "abc", ";Server=db"},
      {"Password='", "a b;c", "'"},
      {"+ export WANDB_API_KEY=", made_up(40), "\n"},
      {"+ curl -u me:", made_up(12), " https://h"},
      {"SignedHeaders=host, Signature=", made_up(64, "0a1b"), ""},
      {"x-api-key: ", made_up(24), "\n"},
      {"Server=db;Uid=me;Pwd=", "hunter2", ";"},
      {"verifyToken: ", "eyJ" + made_up(20) + ".eyJ" + made_up(30) + "." + made_up(20), ""},
      {"+ echo ::add-mask::", "two words", "\n"},
  };
}

std::string masked_in_pieces(std::string_view text, Masking masking) {
  SecretMasker masker(masking);
  std::string shown;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, draw(1, 40));
    shown += masker.feed(piece);
    text.remove_prefix(piece.size());
  }
  return shown + masker.finish();
}

TEST(Secrets, AreKnownByTheWordsOfTheirNames) {
  for (const std::string& name :
       split_list("HF_TOKEN,HF_TOKEN2,AWS_SECRET_ACCESS_KEY,ALL_SECRETS,PGPASSWORD,SECRET_UPLOAD_URL,MYSQL_"
                  "PWD,NPM_AUTH,"
                  "SECRETKEY,AUTHORIZATION,AZURE_STORAGE_CONNECTION_STRING,ID_TOKEN,NEW_TOKEN,INPUT_KEY,DB_"
                  "PRIMARY_KEY,DEPLOY_KEY,SENTRY_DSN"))
    EXPECT_TRUE(is_secret_variable(name, "value")) << name;
  for (const std::string& name : split_list(
           "TOKENIZERS_PARALLELISM,AWS_WEB_IDENTITY_TOKEN_FILE,PATH,KEYBOARD,PWD,OLDPWD,SSH_AUTH_SOCK,"
           "GIT_AUTHOR_NAME,EOS_TOKEN,PAD_TOKEN_ID,STOP_TOKEN_IDS,MAX_TOKEN_LENGTH,MAX_NEW_TOKENS,CACHE_KEY,"
           "STATE_DICT_KEY,FORWARD_PASS"))
    EXPECT_FALSE(is_secret_variable(name, "value")) << name;
  EXPECT_FALSE(is_secret_variable("VISION_TOKEN", "<|image|>"));
  EXPECT_FALSE(is_secret_variable("VISION_TOKEN_INDEX", "151655"));
  EXPECT_TRUE(is_secret_variable("MODEL_KEY", made_up(32)));
}

TEST(Secrets, AreKnownByTheirShapesWhereverTheStreamIsSplit) {
  std::vector<Sighting> all = credentials();
  std::ranges::copy(sensitive_texts(), std::back_inserter(all));
  for (const Sighting& one : all) {
    const std::string text = "start\n" + one[0] + one[1] + one[2];
    const std::string expected = "start\n" + one[0] + "***" + one[2];
    EXPECT_EQ(mask_secrets(text), expected);
    check_property(20, [&] {
      // A stream may mask a private key line by line.
      std::string shown = masked_in_pieces(text, Masking::values_and_shapes);
      RE2::GlobalReplace(&shown, R"((\n\*\*\*)+)", "\n***");
      RC_ASSERT(shown == expected);
      RC_ASSERT(masked_in_pieces(text, Masking::values) == text);
    });
  }
}

TEST(Secrets, OrdinaryOutputIsLeftAlone) {
  for (const char* text :
       {"hf_hub_download(repo_id, token=None)", "https://huggingface.co:443/a/b@main", "PWD=/work",
        "hf_DistilBertForSequenceClassification", "docker run -u 1000:1000", "task-specific sk-learn",
        "git@github.com:org/repo.git", "Authorization: required"})
    EXPECT_EQ(mask_secrets(text), text);
}

TEST(Secrets, OnlyACertainCredentialKeepsAFileOut) {
  for (const Sighting& one : credentials()) {
    // At every alignment, and among bytes that are not text.
    for (std::size_t lead = 0; lead <= 8; ++lead)
      EXPECT_TRUE(find_credential(fmt::format("{0}{1}{0}", std::string(lead, '\xff'), fmt::join(one, ""))))
          << one[1];
  }
  for (const Sighting& one : sensitive_texts())
    EXPECT_FALSE(find_credential(join({one.begin(), one.end()}, ""))) << one[0];
  EXPECT_FALSE(find_credential("export HF_TOKEN=hf_" + std::string(34, 'x')));
  register_variable("GUESSED_KEY", "only-a-guess");
  register_variable("AWS_SECRET_ACCESS_KEY", "testing");
  register_credential("first \"line\"\nsecond-line", "the value of A");
  EXPECT_FALSE(find_credential("only-a-guess testing second-line"));
  EXPECT_EQ(find_credential(R"({"a": "first \"line\"\nsecond-line"})"), "the value of A");
}

TEST(Secrets, AreMaskedAsShellsAndEncodersSpellThem) {
  register_secret("it's \"a\" $\xc3\xa9/");
  for (const char* spelled :
       {R"(it'\''s "a" $é/)", R"(it\'s "a" $\303\251/)", R"(it's \"a\" \$é/)", R"(it\'s\ \"a\"\ \$é/)",
        "it%27s%20%22a%22%20%24%C3%A9%2F", R"(it's \"a\" $é/)"})
    EXPECT_EQ(mask_secrets(spelled), "***") << spelled;
}

TEST(Secrets, AreMaskedWhereverTheStreamIsSplit) {
  register_secret("hf_abcabcabd");
  register_secret("abd-overlap\nsecond line\n");
  const std::string text = "hf_abcabc hf_abcabcabd-overlap, second line hf_abcabcabd hf_a";
  check_property(300, [&] {
    for (const Masking masking : {Masking::values, Masking::values_and_shapes})
      RC_ASSERT(masked_in_pieces(text, masking) == "hf_abcabc ***, *** *** hf_a");
  });
}

TEST(Secrets, OneThatOverlapsItselfForEverIsNotHeldBack) {
  register_secret("zzzzzzzz");
  SecretMasker masker(Masking::values);
  EXPECT_EQ(masker.feed(std::string(100, 'z')), "***");
  EXPECT_EQ(masker.feed(std::string(100, 'z') + "."), ".");
}

TEST(Secrets, LeaveNoTextInARecordButWhatNamesItsCell) {
  const std::string secret = "ghp_" + made_up(36);
  ledger::Record record{{.bad_metrics = {{"m", ""}}, .sections = {{}}}};
  record.files.emplace_back();
  record.findings.emplace_back();
  record.failure = {.evidence = {""}};
  // Every empty text gets the secret, so that a new field fails here until it is masked or listed below.
  Json fields = Json(record).flatten();
  for (Json& value : fields)
    value = value.is_string() && value.get<std::string>().empty() ? Json(secret) : value;
  for (const char* empty : {"/phases", "/metrics", "/metric_ranges", "/needs", "/accepted", "/unarmed"})
    fields.erase(empty);
  record = fields.unflatten().get<ledger::Record>();
  mask_secrets_in(record);
  std::set<std::string> unmasked;
  fields = Json(record).flatten();
  for (const auto& [pointer, value] : fields.items()) {
    if (value == secret && !pointer.starts_with("/provenance")) unmasked.insert(pointer);
  }
  EXPECT_THAT(unmasked,
              testing::UnorderedElementsAre("/name", "/model", "/config", "/runner", "/runner_family",
                                            "/digest", "/files/0/digest", "/findings/0/kind",
                                            "/findings/0/measure", "/failure/cause", "/failure/phase"));
}

TEST(StringSearch, CoversWhatAPlainSearchForEachStringDoes) {
  const auto draw_text = [](std::size_t shortest, std::size_t longest) {
    std::string text(draw(shortest, longest), 'a');
    for (char& letter : text) letter = "ab\xff"[draw(0, 2)];
    return text;
  };
  check_property(500, [&] {
    const std::string text = draw_text(0, 40);
    StringSearch search;
    std::string expected(text.size(), '.');
    std::size_t unfinished = 0;
    for (std::size_t left = draw(1, 9); left > 0; --left) {
      const std::string wanted = draw_text(1, 6);
      search.add(wanted);
      for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string rest = text.substr(at);
        if (rest.starts_with(wanted)) expected.replace(at, wanted.size(), wanted.size(), '*');
        if (wanted != rest && wanted.starts_with(rest)) unfinished = std::max(unfinished, rest.size());
      }
    }
    std::string covered(text.size(), '.');
    const auto cover = [&](std::size_t begin, std::size_t end) {
      covered.replace(begin, end - begin, end - begin, '*');
    };
    RC_ASSERT(search.scan(text, cover) == unfinished);
    RC_ASSERT(covered == expected);
  });
}

}  // namespace
}  // namespace tonnage::test
