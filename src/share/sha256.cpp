#include "share/sha256.hpp"

#include <array>

#include <openssl/evp.h>

#include "base/error.hpp"

namespace tonnage::share {
namespace {

void check_openssl(int result) {
  if (result != 1) throw Error(ErrorKind::failed, "OpenSSL cannot compute SHA-256");
}

}  // namespace

Sha256::Sha256() : state_(EVP_MD_CTX_new(), &EVP_MD_CTX_free) {
  check_openssl(state_ ? EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr) : 0);
}

void Sha256::add(Bytes bytes) {
  check_openssl(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()));
}

std::string Sha256::finish() {
  std::array<std::uint8_t, 32> digest{};
  check_openssl(EVP_DigestFinal_ex(state_.get(), digest.data(), nullptr));
  return hex(digest);
}

}  // namespace tonnage::share
