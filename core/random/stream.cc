#include "core/random/stream.h"

#include <openssl/sha.h>

#include <algorithm>

#include "core/random/cipher.h"

namespace tensorwell {
namespace {

constexpr int kWordsPerBlock = 4;

AesKey DeriveKey(uint64_t seed, absl::string_view family,
                 absl::string_view name) {
  const absl::string_view parts[] = {
      "tensorwell.v1",
      {reinterpret_cast<const char*>(&seed), sizeof seed},
      family,
      {"\0", 1},
      name};
  unsigned char digest[SHA256_DIGEST_LENGTH];
  // EVP_Digest, which OpenSSL prefers, allocates and takes three times as long.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  SHA256_CTX context;
  SHA256_Init(&context);
  for (const absl::string_view part : parts) {
    SHA256_Update(&context, part.data(), part.size());
  }
  SHA256_Final(digest, &context);
#pragma GCC diagnostic pop
  AesKey key;
  std::copy_n(digest, key.size(), key.begin());
  return key;
}

// Makes the words of short runs. It collects their counter blocks and encrypts
// many in one call, which is much faster than a call for each.
class ScatteredWords {
 public:
  ScatteredWords(const Cipher& cipher, uint32_t draw, uint32_t plane)
      : cipher_(cipher), draw_(draw), plane_(plane) {}

  // The words reach `out` at the latest on Flush.
  void Add(Run run, uint32_t* out) {
    while (run.count > 0) {
      const auto skip = static_cast<int>(run.first & (kWordsPerBlock - 1));
      const auto count =
          static_cast<int>(std::min<int64_t>(run.count, kWordsPerBlock - skip));
      WriteCounter(draw_, plane_, run.first / kWordsPerBlock,
                   &blocks_[kWordsPerBlock * size_]);
      pieces_[size_] = {out, skip, count};
      if (++size_ == kCapacity) Flush();
      run = {run.first + count, run.count - count};
      out += count;
    }
  }

  void Flush() {
    if (size_ == 0) return;
    cipher_.Encrypt(blocks_, size_);
    for (size_t k = 0; k < size_; ++k) {
      const Piece& piece = pieces_[k];
      const uint32_t* words = &blocks_[kWordsPerBlock * k + piece.skip];
#pragma GCC unroll 4
      for (int w = 0; w < kWordsPerBlock; ++w) {
        if (w < piece.count) piece.out[w] = words[w];
      }
    }
    size_ = 0;
  }

 private:
  static constexpr size_t kCapacity = 64;

  // The words wanted from one cipher block: `count` of them, after `skip`.
  struct Piece {
    uint32_t* out;
    int skip;
    int count;
  };

  const Cipher& cipher_;
  uint32_t draw_;
  uint32_t plane_;
  size_t size_ = 0;
  Piece pieces_[kCapacity];
  alignas(32) uint32_t blocks_[kWordsPerBlock * kCapacity];
};

class Stream final : public WordSource {
 public:
  explicit Stream(const AesKey& key) : cipher_(MakeX86Cipher(key)) {
    if (cipher_ == nullptr) cipher_ = MakeOpenSslCipher(key);
  }

  void Words(uint32_t draw, uint32_t plane, absl::Span<const Run> runs,
             uint32_t* out) const override {
    constexpr int64_t kShortRun = 32;
    ScatteredWords scattered(*cipher_, draw, plane);
    for (const Run& run : runs) {
      if (run.count < kShortRun) {
        scattered.Add(run, out);
      } else {
        // Whole cipher blocks are encrypted straight into `out`. The words
        // before and after them count as short runs.
        const int64_t head = -run.first & (kWordsPerBlock - 1);
        const int64_t blocks = (run.count - head) / kWordsPerBlock;
        const int64_t end = head + blocks * kWordsPerBlock;
        scattered.Add({run.first, head}, out);
        cipher_->EncryptCounters(draw, plane,
                                 (run.first + head) / kWordsPerBlock, blocks,
                                 out + head);
        scattered.Add({run.first + end, run.count - end}, out + end);
      }
      out += run.count;
    }
    scattered.Flush();
  }

 private:
  std::unique_ptr<const Cipher> cipher_;
};

}  // namespace

std::unique_ptr<const WordSource> OpenStream(uint64_t seed,
                                             absl::string_view family,
                                             absl::string_view name) {
  return std::make_unique<Stream>(DeriveKey(seed, family, name));
}

}  // namespace tensorwell
