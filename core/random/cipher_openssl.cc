#include <openssl/evp.h>

#include <algorithm>
#include <new>
#include <optional>

#include "core/random/cipher.h"

namespace tensorwell {
namespace {

// Given a known cipher and valid sizes, OpenSSL fails only for want of memory.
void Check(bool ok) {
  if (!ok) throw std::bad_alloc();
}

// Threads cannot share an OpenSSL context, so each thread keeps its own, and
// sets the key anew only when it differs from the last one.
EVP_CIPHER_CTX* ContextFor(const AesKey& key) {
  thread_local const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)>
      context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  thread_local std::optional<AesKey> current;
  if (current != key) {
    Check(context != nullptr &&
          EVP_EncryptInit_ex(context.get(),
                             current ? nullptr : EVP_aes_128_ecb(), nullptr,
                             key.data(), nullptr) == 1);
    current = key;
  }
  return context.get();
}

// Writes the counter blocks itself and encrypts them in ECB mode. OpenSSL's CTR
// mode gives the same bytes, but moving it to another counter takes longer than
// encrypting a short run.
class OpenSslCipher final : public Cipher {
 public:
  explicit OpenSslCipher(const AesKey& key) : key_(key) {}

  void Encrypt(uint32_t* words, size_t blocks) const override {
    auto* bytes = reinterpret_cast<unsigned char*>(words);
    int written = 0;
    Check(EVP_EncryptUpdate(ContextFor(key_), bytes, &written, bytes,
                            static_cast<int>(16 * blocks)) == 1);
  }

  void EncryptCounters(uint32_t draw, uint32_t plane, uint64_t first,
                       size_t blocks, uint32_t* out) const override {
    constexpr size_t kBatch = 512;
    for (size_t done = 0; done < blocks; done += kBatch) {
      const size_t batch = std::min(kBatch, blocks - done);
#pragma GCC unroll 4
      for (size_t k = done; k < done + batch; ++k) {
        WriteCounter(draw, plane, first + k, out + 4 * k);
      }
      Encrypt(out + 4 * done, batch);
    }
  }

 private:
  AesKey key_;
};

}  // namespace

std::unique_ptr<const Cipher> MakeOpenSslCipher(const AesKey& key) {
  return std::make_unique<OpenSslCipher>(key);
}

}  // namespace tensorwell
