// AES with x86's instructions, in a loop that is faster than OpenSSL's for two
// reasons. It uses VAES where the CPU has it, which encrypts two blocks at once
// and which OpenSSL 3.0 does not use.
//
// It also saves two of the ten rounds. Call 256 counter blocks that differ only
// in their last byte a page. Round 1 mixes that byte with bytes 0, 5 and 10
// alone, and round 2 is linear after its S-boxes. Those three bytes are 0 in
// nearly every counter, and then the state of a block after round 2 is
//
//   (the state of its page's first block) XOR table.adds[its last byte]
//
// with a table that depends only on the key. So the first two rounds run once
// per page, not once per block. A stream that ends in its first page does
// without the table, which would cost more than it saves.
#include "core/random/cipher.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <immintrin.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>

#include "core/simd/target.h"

// A compiler emits VAES only where it is asked to, so only for TwoBlocks.
#define TW_AES __attribute__((target("aes,avx2,vaes")))

namespace tensorwell {
namespace {

// The two widths of the instructions. LastBytes gives blocks that are 0 but for
// their last bytes, which count up from `byte`.
struct OneBlock {
  using Vector = __m128i;
  static constexpr size_t kBlocks = 1;
  TW_AES static Vector Broadcast(__m128i block) { return block; }
  TW_AES static Vector LastBytes(int64_t byte) {
    return _mm_slli_epi64(_mm_set_epi64x(byte, 0), 56);
  }
  TW_AES static Vector Round(Vector state, Vector key) {
    return _mm_aesenc_si128(state, key);
  }
  TW_AES static Vector LastRound(Vector state, Vector key) {
    return _mm_aesenclast_si128(state, key);
  }
};

struct TwoBlocks {
  using Vector = __m256i;
  static constexpr size_t kBlocks = 2;
  TW_AES static Vector Broadcast(__m128i block) {
    return _mm256_broadcastsi128_si256(block);
  }
  TW_AES static Vector LastBytes(int64_t byte) {
    return _mm256_slli_epi64(_mm256_setr_epi64x(0, byte, 0, byte + 1), 56);
  }
  TW_AES static Vector Round(Vector state, Vector key) {
    return _mm256_aesenc_epi128(state, key);
  }
  TW_AES static Vector LastRound(Vector state, Vector key) {
    return _mm256_aesenclast_epi128(state, key);
  }
};

template <class Width>
class X86Cipher final : public Cipher {
 public:
  TW_AES explicit X86Cipher(const AesKey& key) {
    constexpr int kRoundConstants[] = {1, 2, 4, 8, 16, 32, 64, 128, 0x1B, 0x36};
    __m128i current = LoadBlock(key.data());
    keys_[0] = Width::Broadcast(current);
    for (int round = 0; round < kRounds; ++round) {
      // The key schedule needs the S-box of the key's rotated last word. With
      // that word in all four columns, ShiftRows changes nothing, so AES's last
      // round computes just this, and adds the round constant.
      const __m128i mixed = _mm_aesenclast_si128(
          _mm_shuffle_epi8(current, _mm_set1_epi32(0x0C0F0E0D)),
          _mm_set1_epi32(kRoundConstants[round]));
      current ^= _mm_slli_si128(current, 4);
      current ^= _mm_slli_si128(current, 8);
      current ^= mixed;
      keys_[round + 1] = Width::Broadcast(current);
    }
  }

  TW_AES void Encrypt(uint32_t* words, size_t blocks) const override {
    for (; blocks >= kWidth; blocks -= kWidth, words += 4 * kWidth) {
      Vector state[] = {Load(words)};
      Rounds<0, kRounds>(state);
      Store(state[0], words);
    }
    if (blocks == 1) {
      Vector state[] = {Width::Broadcast(LoadBlock(words))};
      Rounds<0, kRounds>(state);
      std::memcpy(words, state, sizeof(__m128i));
    }
  }

  TW_AES void EncryptCounters(uint32_t draw, uint32_t plane, uint64_t first,
                              size_t blocks, uint32_t* out) const override {
    const Table* const table = first + blocks > kPage ? GetTable() : nullptr;
    while (blocks > 0) {
      const size_t count = std::min<uint64_t>(blocks, kPage - first % kPage);
      // Whether bytes 0, 5 and 10 of the counter block are 0.
      const bool table_holds =
          (draw >> 24 | (plane >> 16 & 0xFF) | (first >> 40 & 0xFF)) == 0;
      if (table_holds && table != nullptr) {
        EncryptInPage<true>(table, draw, plane, first, count, out);
      } else {
        EncryptInPage<false>(table, draw, plane, first, count, out);
      }
      if (count % kWidth != 0) {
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
  using Vector = typename Width::Vector;
  static constexpr size_t kWidth = Width::kBlocks;
  static constexpr int kRounds = 10;
  static constexpr int kSharedRounds = 2;
  // Counter blocks that differ only in their last byte.
  static constexpr size_t kPage = 256;

  struct Table {
    alignas(32) uint32_t adds[kPage][4];
  };

  // Null if memory is short.
  const Table* GetTable() const {
    std::call_once(table_once_, &X86Cipher::MakeTable, this);
    return table_.get();
  }

  TW_AES void MakeTable() const {
    table_.reset(new (std::nothrow) Table);
    if (table_ == nullptr) return;
    const Vector zero = AfterSharedRounds(Vector{});
    for (int last = 0; last < int{kPage}; last += kWidth) {
      Store(AfterSharedRounds(Width::LastBytes(last)) ^ zero,
            table_->adds[last]);
    }
  }

  TW_AES static __m128i LoadBlock(const void* bytes) {
    return _mm_loadu_si128(static_cast<const __m128i*>(bytes));
  }

  TW_AES static Vector Load(const uint32_t* words) {
    Vector blocks;
    std::memcpy(&blocks, words, sizeof blocks);
    return blocks;
  }

  TW_AES static void Store(Vector blocks, uint32_t* words) {
    std::memcpy(words, &blocks, sizeof blocks);
  }

  // Applies rounds kFirst to kLast. Round 0 is the XOR with the first key.
  template <int kFirst, int kLast, size_t kVectors>
  TW_AES __attribute__((always_inline)) void Rounds(
      Vector (&states)[kVectors]) const {
#pragma GCC unroll 11
    for (int round = kFirst; round <= kLast; ++round) {
      const Vector key = keys_[round];
#pragma GCC unroll 8
      for (Vector& state : states) {
        state = round == 0        ? state ^ key
                : round < kRounds ? Width::Round(state, key)
                                  : Width::LastRound(state, key);
      }
    }
  }

  TW_AES Vector AfterSharedRounds(Vector blocks) const {
    Vector state[] = {blocks};
    Rounds<0, kSharedRounds>(state);
    return state[0];
  }

  // Encrypts counter blocks of one page. One that is left over, too few for a
  // vector, is for the caller.
  template <bool kByTable>
  TW_AES void EncryptInPage(const Table* table, uint32_t draw, uint32_t plane,
                            uint64_t first, size_t blocks,
                            uint32_t* out) const {
    // Enough independent vectors to hide the latency of a round.
    constexpr size_t kVectors = 8;
    const size_t skip = first % kPage;
    Vector page = Width::Broadcast(_mm_set_epi64x(
        static_cast<int64_t>(__builtin_bswap64(first - skip)),
        static_cast<int64_t>(__builtin_bswap64(uint64_t{draw} << 32 | plane))));
    if constexpr (kByTable) page = AfterSharedRounds(page);
    size_t done = 0;
    for (; done + kWidth * kVectors <= blocks; done += kWidth * kVectors) {
      FinishVectors<kByTable, kVectors>(table, page, skip + done,
                                        out + 4 * done);
    }
    for (; done + kWidth <= blocks; done += kWidth) {
      FinishVectors<kByTable, 1>(table, page, skip + done, out + 4 * done);
    }
  }

  // Encrypts kVectors vectors of a page's blocks, from `last_byte` on. `page`
  // is its first block: after round 2 if kByTable, and else not yet encrypted.
  template <bool kByTable, size_t kVectors>
  TW_AES __attribute__((always_inline)) void FinishVectors(
      const Table* table, Vector page, size_t last_byte, uint32_t* out) const {
    Vector states[kVectors];
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors; ++k) {
      const size_t byte = last_byte + kWidth * k;
      states[k] =
          page ^ (kByTable ? Load(table->adds[byte])
                           : Width::LastBytes(static_cast<int64_t>(byte)));
    }
    Rounds<kByTable ? kSharedRounds + 1 : 0, kRounds>(states);
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors; ++k)
      Store(states[k], out + 4 * kWidth * k);
  }

  alignas(32) Vector keys_[kRounds + 1];
  mutable std::once_flag table_once_;
  mutable std::unique_ptr<Table> table_;
};

bool CpuHasVaes() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 &&
         (ecx & bit_VAES) != 0;
}

}  // namespace

std::unique_ptr<const Cipher> MakeX86Cipher(const AesKey& key,
                                            bool allow_vaes) {
  static const bool has_vaes = CpuHasVaes();
  // Highway counts AES as a part of this target.
  if (ActiveSimdTarget() < SimdTarget::kAvx2) return nullptr;
  if (has_vaes && allow_vaes)
    return std::make_unique<X86Cipher<TwoBlocks>>(key);
  return std::make_unique<X86Cipher<OneBlock>>(key);
}

}  // namespace tensorwell

#else

namespace tensorwell {

std::unique_ptr<const Cipher> MakeX86Cipher(const AesKey&, bool) {
  return nullptr;
}

}  // namespace tensorwell

#endif
