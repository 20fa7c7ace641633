// AES-128 in counter mode, which makes the random words. In the cipher's files
// a block is an AES block: 16 bytes, or four words.
#ifndef TENSORWELL_CORE_RANDOM_CIPHER_H_
#define TENSORWELL_CORE_RANDOM_CIPHER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace tensorwell {

using AesKey = std::array<unsigned char, 16>;

// Safe on many threads. Buffers need no alignment.
class Cipher {
 public:
  virtual ~Cipher() = default;

  // Encrypts `blocks` blocks in place.
  virtual void Encrypt(uint32_t* words, size_t blocks) const = 0;

  // Writes the encryptions of `blocks` counter blocks, numbered from `first`
  // on.
  virtual void EncryptCounters(uint32_t draw, uint32_t plane, uint64_t first,
                               size_t blocks, uint32_t* out) const = 0;
};

// Writes a counter block: the draw, the plane and the block's number, each
// big-endian.
inline void WriteCounter(uint32_t draw, uint32_t plane, uint64_t block,
                         uint32_t* out) {
  const uint64_t halves[] = {__builtin_bswap64(uint64_t{draw} << 32 | plane),
                             __builtin_bswap64(block)};
  __builtin_memcpy(out, halves, sizeof halves);
}

std::unique_ptr<const Cipher> MakeOpenSslCipher(const AesKey& key);

// Null unless the SIMD target is AVX2 or better. Tests forbid VAES, so that
// every CPU runs the code of those that lack it.
std::unique_ptr<const Cipher> MakeX86Cipher(const AesKey& key,
                                            bool allow_vaes = true);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_CIPHER_H_
