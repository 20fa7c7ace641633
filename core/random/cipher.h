// AES-128 over counter blocks.
#ifndef TENSORWELL_CORE_RANDOM_CIPHER_H_
#define TENSORWELL_CORE_RANDOM_CIPHER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace tensorwell {

using AesKey = std::array<unsigned char, 16>;

// Safe on many threads. Buffers hold four words per block and need no
// alignment.
class Cipher {
 public:
  virtual ~Cipher() = default;

  // Encrypts `blocks` blocks in place.
  virtual void Encrypt(uint32_t* words, size_t blocks) const = 0;

  // Writes the encryptions of the counter blocks from `first` on.
  virtual void EncryptCounters(uint32_t draw, uint32_t plane, uint64_t first,
                               size_t blocks, uint32_t* out) const = 0;
};

inline void WriteCounter(uint32_t draw, uint32_t plane, uint64_t block,
                         uint32_t* out) {
  const uint64_t halves[] = {__builtin_bswap64(uint64_t{draw} << 32 | plane),
                             __builtin_bswap64(block)};
  __builtin_memcpy(out, halves, sizeof halves);
}

std::unique_ptr<const Cipher> MakeOpenSslCipher(const AesKey& key);

// Null unless the CPU has VAES and the SIMD target is AVX2 or better.
std::unique_ptr<const Cipher> MakeVaesCipher(const AesKey& key);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_CIPHER_H_
