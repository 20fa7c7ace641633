// AES with the VAES instructions, which encrypt two blocks at once and which
// OpenSSL 3.0 does not use.
//
// It also saves two of the ten rounds. Call 256 counter blocks that differ only
// in their last byte a page. Round 1 mixes that byte with bytes 0, 5 and 10
// alone, and round 2 is linear after its S-boxes. Those three bytes are 0 in
// nearly every counter, and then the state of a block after round 2 is
//
//   (the state of its page's first block) XOR last_byte_adds_[its last byte]
//
// with a table that depends only on the key. So the first two rounds run once
// per page, not once per block.
#include "core/random/cipher.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <immintrin.h>

#include <algorithm>

#include "core/simd/target.h"

#define TW_VAES __attribute__((target("aes,avx2,vaes")))

namespace tensorwell {
namespace {

class VaesCipher final : public Cipher {
 public:
  TW_VAES explicit VaesCipher(const AesKey& key) {
    constexpr int kRoundConstants[] = {1, 2, 4, 8, 16, 32, 64, 128, 0x1B, 0x36};
    __m128i current =
        _mm_loadu_si128(reinterpret_cast<const __m128i*>(key.data()));
    keys_[0] = _mm256_broadcastsi128_si256(current);
    for (int round = 0; round < kRounds; ++round) {
      // The key schedule needs the S-box of the key's rotated last word. With
      // that word in all four columns, ShiftRows changes nothing, so AES's last
      // round computes just this, and adds the round constant.
      const __m128i mixed = _mm_aesenclast_si128(
          _mm_shuffle_epi8(current, _mm_set1_epi32(0x0C0F0E0D)),
          _mm_set1_epi32(kRoundConstants[round]));
      current = _mm_xor_si128(current, _mm_slli_si128(current, 4));
      current = _mm_xor_si128(current, _mm_slli_si128(current, 8));
      current = _mm_xor_si128(current, mixed);
      keys_[round + 1] = _mm256_broadcastsi128_si256(current);
    }
    const __m256i zero = AfterSharedRounds(_mm256_setzero_si256());
    for (size_t last = 0; last < kPage; last += 2) {
      Store(_mm256_xor_si256(AfterSharedRounds(LastBytes(last)), zero),
            last_byte_adds_[last]);
    }
  }

  TW_VAES void Encrypt(uint32_t* words, size_t blocks) const override {
    for (; blocks >= 2; blocks -= 2, words += 8) {
      __m256i state[] = {Load(words)};
      Rounds<0, kRounds>(state);
      Store(state[0], words);
    }
    if (blocks == 1) {
      auto* single = reinterpret_cast<__m128i*>(words);
      __m256i state[] = {_mm256_broadcastsi128_si256(_mm_loadu_si128(single))};
      Rounds<0, kRounds>(state);
      _mm_storeu_si128(single, _mm256_castsi256_si128(state[0]));
    }
  }

  TW_VAES void EncryptCounters(uint32_t draw, uint32_t plane, uint64_t first,
                               size_t blocks, uint32_t* out) const override {
    while (blocks > 0) {
      const size_t count = std::min<uint64_t>(blocks, kPage - first % kPage);
      // Whether bytes 0, 5 and 10 of the counter block are 0.
      const bool table_holds =
          (draw >> 24 | (plane >> 16 & 0xFF) | (first >> 40 & 0xFF)) == 0;
      if (table_holds) {
        EncryptPairs<true>(draw, plane, first, count, out);
      } else {
        EncryptPairs<false>(draw, plane, first, count, out);
      }
      if (count % 2 != 0) {
        uint32_t* last = out + 4 * (count - 1);
        WriteCounter(draw, plane, first + count - 1, last);
        Encrypt(last, 1);
      }
      first += count;
      blocks -= count;
      out += 4 * count;
    }
  }

 private:
  static constexpr int kRounds = 10;
  static constexpr int kSharedRounds = 2;
  // Counter blocks that differ only in their last byte.
  static constexpr size_t kPage = 256;

  TW_VAES static __m256i Load(const uint32_t* words) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words));
  }

  TW_VAES static void Store(__m256i pair, uint32_t* words) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(words), pair);
  }

  // Two blocks that are 0 but for their last bytes: `byte` and `byte` + 1.
  TW_VAES static __m256i LastBytes(size_t byte) {
    const auto low = static_cast<int64_t>(byte);
    return _mm256_slli_epi64(_mm256_setr_epi64x(0, low, 0, low + 1), 56);
  }

  // Applies rounds kFirst to kLast. Round 0 is the XOR with the first key.
  template <int kFirst, int kLast, size_t kVectors>
  TW_VAES __attribute__((always_inline)) void Rounds(
      __m256i (&states)[kVectors]) const {
#pragma GCC unroll 11
    for (int round = kFirst; round <= kLast; ++round) {
      const __m256i key = keys_[round];
#pragma GCC unroll 8
      for (__m256i& state : states) {
        state = round == 0        ? _mm256_xor_si256(state, key)
                : round < kRounds ? _mm256_aesenc_epi128(state, key)
                                  : _mm256_aesenclast_epi128(state, key);
      }
    }
  }

  TW_VAES __m256i AfterSharedRounds(__m256i pair) const {
    __m256i state[] = {pair};
    Rounds<0, kSharedRounds>(state);
    return state[0];
  }

  // Encrypts counter blocks of one page, two at a time. If `blocks` is odd, the
  // last one is left to the caller.
  template <bool kByTable>
  TW_VAES void EncryptPairs(uint32_t draw, uint32_t plane, uint64_t first,
                            size_t blocks, uint32_t* out) const {
    // Enough independent vectors to hide the latency of a round.
    constexpr size_t kVectors = 8;
    const size_t skip = first % kPage;
    __m256i page = _mm256_broadcastsi128_si256(_mm_set_epi64x(
        static_cast<int64_t>(__builtin_bswap64(first - skip)),
        static_cast<int64_t>(__builtin_bswap64(uint64_t{draw} << 32 | plane))));
    if constexpr (kByTable) page = AfterSharedRounds(page);
    size_t done = 0;
    for (; done + 2 * kVectors <= blocks; done += 2 * kVectors) {
      FinishPairs<kByTable, kVectors>(page, skip + done, out + 4 * done);
    }
    for (; done + 2 <= blocks; done += 2) {
      FinishPairs<kByTable, 1>(page, skip + done, out + 4 * done);
    }
  }

  // Encrypts 2 * kVectors blocks of a page, from `last_byte` on. `page` is its
  // first block: after round 2 if kByTable, and else not yet encrypted.
  template <bool kByTable, size_t kVectors>
  TW_VAES __attribute__((always_inline)) void FinishPairs(__m256i page,
                                                          size_t last_byte,
                                                          uint32_t* out) const {
    __m256i states[kVectors];
    __m256i bytes = LastBytes(last_byte);
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors; ++k) {
      states[k] = _mm256_xor_si256(
          page, kByTable ? Load(last_byte_adds_[last_byte + 2 * k]) : bytes);
      bytes = _mm256_add_epi64(
          bytes, _mm256_setr_epi64x(0, int64_t{2} << 56, 0, int64_t{2} << 56));
    }
    Rounds<kByTable ? kSharedRounds + 1 : 0, kRounds>(states);
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors; ++k) Store(states[k], out + 8 * k);
  }

  alignas(32) __m256i keys_[kRounds + 1];
  alignas(32) uint32_t last_byte_adds_[kPage][4];
};

bool CpuHasVaes() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 &&
         (ecx & bit_VAES) != 0;
}

}  // namespace

std::unique_ptr<const Cipher> MakeVaesCipher(const AesKey& key) {
  static const bool has_vaes = CpuHasVaes();
  if (!has_vaes || ActiveSimdTarget() < SimdTarget::kAvx2) return nullptr;
  return std::make_unique<VaesCipher>(key);
}

}  // namespace tensorwell

#else

namespace tensorwell {

std::unique_ptr<const Cipher> MakeVaesCipher(const AesKey&) { return nullptr; }

}  // namespace tensorwell

#endif
