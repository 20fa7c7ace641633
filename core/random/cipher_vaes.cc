// Two AES blocks per instruction, which OpenSSL 3.0 does not use.
#include "core/random/cipher.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <immintrin.h>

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
      // With the rotated last word in every column, a last round is SubWord.
      const __m128i mixed = _mm_aesenclast_si128(
          _mm_shuffle_epi8(current, _mm_set1_epi32(0x0C0F0E0D)),
          _mm_set1_epi32(kRoundConstants[round]));
      current = _mm_xor_si128(current, _mm_slli_si128(current, 4));
      current = _mm_xor_si128(current, _mm_slli_si128(current, 8));
      current = _mm_xor_si128(current, mixed);
      keys_[round + 1] = _mm256_broadcastsi128_si256(current);
    }
  }

  TW_VAES void Encrypt(uint32_t* words, size_t blocks) const override {
    for (; blocks >= 2; blocks -= 2, words += 8) {
      auto* pair = reinterpret_cast<__m256i*>(words);
      __m256i state[] = {_mm256_loadu_si256(pair)};
      Rounds(state);
      _mm256_storeu_si256(pair, state[0]);
    }
    if (blocks == 1) {
      auto* single = reinterpret_cast<__m128i*>(words);
      __m256i state[] = {_mm256_broadcastsi128_si256(_mm_loadu_si128(single))};
      Rounds(state);
      _mm_storeu_si128(single, _mm256_castsi256_si128(state[0]));
    }
  }

  TW_VAES void EncryptCounters(uint32_t draw, uint32_t plane, uint64_t first,
                               size_t blocks, uint32_t* out) const override {
    // Enough independent vectors to hide the latency of a round.
    constexpr size_t kVectors = 8;
    const auto prefix = static_cast<int64_t>(uint64_t{draw} << 32 | plane);
    const auto start = static_cast<int64_t>(first);
    const __m256i to_big_endian = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8));
    __m256i counters = _mm256_setr_epi64x(prefix, start, prefix, start + 1);
    size_t done = 0;
    for (; done + 2 * kVectors <= blocks; done += 2 * kVectors) {
      __m256i states[kVectors];
#pragma GCC unroll 8
      for (__m256i& state : states) {
        state = _mm256_shuffle_epi8(counters, to_big_endian);
        counters = _mm256_add_epi64(counters, _mm256_setr_epi64x(0, 2, 0, 2));
      }
      Rounds(states);
#pragma GCC unroll 8
      for (size_t k = 0; k < kVectors; ++k) {
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + 4 * done) + k,
                            states[k]);
      }
    }
    for (size_t k = done; k < blocks; ++k) {
      WriteCounter(draw, plane, first + k, out + 4 * k);
    }
    Encrypt(out + 4 * done, blocks - done);
  }

 private:
  static constexpr int kRounds = 10;

  template <size_t kVectors>
  TW_VAES __attribute__((always_inline)) void Rounds(
      __m256i (&states)[kVectors]) const {
#pragma GCC unroll 11
    for (int round = 0; round <= kRounds; ++round) {
      const __m256i key = keys_[round];
#pragma GCC unroll 8
      for (__m256i& state : states) {
        state = round == 0        ? _mm256_xor_si256(state, key)
                : round < kRounds ? _mm256_aesenc_epi128(state, key)
                                  : _mm256_aesenclast_epi128(state, key);
      }
    }
  }

  alignas(32) __m256i keys_[kRounds + 1];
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
