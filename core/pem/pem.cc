#include "core/pem/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

namespace tensorwell {
namespace {

// The first object of its kind in `pem`, or null. It never asks for a
// passphrase.
template <typename Object>
std::shared_ptr<Object> ParsePem(const std::string& pem,
                                 Object* (*read)(BIO*, Object**,
                                                 pem_password_cb*, void*),
                                 void (*free)(Object*)) {
  BIO* source = BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()));
  Object* object = read(
      source, nullptr, [](char*, int, int, void*) { return -1; }, nullptr);
  BIO_free(source);
  ERR_clear_error();
  return {object, free};
}

std::shared_ptr<X509> FirstCertificate(const std::string& pem) {
  return ParsePem(pem, PEM_read_bio_X509, X509_free);
}

std::shared_ptr<EVP_PKEY> FirstKey(const std::string& pem) {
  return ParsePem(pem, PEM_read_bio_PrivateKey, EVP_PKEY_free);
}

}  // namespace

bool HasPemCertificate(const std::string& pem) {
  return FirstCertificate(pem) != nullptr;
}

bool HasPemKey(const std::string& pem) { return FirstKey(pem) != nullptr; }

bool KeyMatchesCertificate(const std::string& key, const std::string& chain) {
  const auto parsed_key = FirstKey(key);
  const auto certificate = FirstCertificate(chain);
  const bool matches =
      parsed_key && certificate &&
      X509_check_private_key(certificate.get(), parsed_key.get()) == 1;
  ERR_clear_error();
  return matches;
}

}  // namespace tensorwell
