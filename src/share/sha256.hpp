// The digest that a machine without tonnage can check.
#pragma once

#include <memory>
#include <string>

#include "base/bytes.hpp"

struct evp_md_ctx_st;

namespace tonnage::share {

class Sha256 {
public:
  Sha256();

  void add(Bytes bytes);

  // In hexadecimal.
  [[nodiscard]] std::string finish();

private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

}  // namespace tonnage::share
