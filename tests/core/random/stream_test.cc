#include "core/random/stream.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "core/random/cipher.h"
#include "tests/support/every_target.h"

namespace tensorwell {
namespace {

using Words = std::vector<uint32_t>;

// The definition, through OpenSSL's own CTR mode, for seed 0x0102 and name "w".
Words Defined(uint32_t draw, uint32_t plane, Run run) {
  using std::string_literals::operator""s;
  const std::string label = "tensorwell.v1\x02\x01\0\0\0\0\0\0normal\0w"s;
  unsigned char key[SHA256_DIGEST_LENGTH], counter[16];
  SHA256(reinterpret_cast<const unsigned char*>(label.data()), label.size(),
         key);
  for (int k = 0; k < 8; ++k) {
    counter[7 - k] = (uint64_t{draw} << 32 | plane) >> 8 * k;
    counter[15 - k] = (run.first / 4) >> 8 * k;
  }
  Words words(run.first % 4 + run.count);
  auto* bytes = reinterpret_cast<unsigned char*>(words.data());
  EVP_CIPHER_CTX* context = EVP_CIPHER_CTX_new();
  int written = 0;
  EVP_EncryptInit_ex(context, EVP_aes_128_ctr(), nullptr, key, counter);
  EVP_EncryptUpdate(context, bytes, &written, bytes,
                    static_cast<int>(4 * words.size()));
  EVP_CIPHER_CTX_free(context);
  return {words.begin() + run.first % 4, words.end()};
}

TEST(Stream, AnyRunsAreTheKeystreamOfAesCtr) {
  OnEveryTarget([] {
    const auto stream = OpenStream(0x0102, "normal", "w");
    const auto other = OpenStream(0x0102, "normal", "v");
    std::mt19937_64 random(3);
    for (int trial = 0; trial < 200; ++trial) {
      const auto draw = static_cast<uint32_t>(random() >> (32 + trial % 20));
      const auto plane = static_cast<uint32_t>(random() >> (32 + trial % 31));
      // The first runs cross carries out of 32 and 40 bits, and end the stream.
      std::vector<tensorwell::Run> runs = {{(int64_t{1} << 34) - trial, 200},
                                           {(int64_t{1} << 42) - trial, 200},
                                           {INT64_MAX - 1 - trial, 1 + trial}};
      while (random() % 30 != 0) {
        runs.push_back(
            {static_cast<int64_t>(random() >> (2 + random() % 62)),
             static_cast<int64_t>(1 + random() % (1 << random() % 13))});
      }
      Words expected;
      for (const auto& run : runs) {
        const Words words = Defined(draw, plane, run);
        expected.insert(expected.end(), words.begin(), words.end());
      }
      Words got(expected.size());
      stream->Words(draw, plane, runs, got.data());
      ASSERT_EQ(got, expected);
      ASSERT_EQ(stream->Word(draw, plane, runs[0].first), expected[0]);
      ASSERT_NE(other->Word(draw, plane, runs[0].first), expected[0]);
    }
  });
}

TEST(Cipher, EachGivesWhatOpenSslGives) {
  const AesKey key = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
  // They cross pages of 256 blocks, and the counter from which no table holds.
  const auto encryptions = [](const Cipher& cipher) {
    constexpr size_t kBlocks = 555;
    Words words(4 * kBlocks);
    cipher.EncryptCounters(1, 2, (uint64_t{1} << 40) - 301, kBlocks,
                           words.data());
    cipher.Encrypt(words.data(), 7);
    return words;
  };
  for (const bool allow_vaes : {false, true}) {
    const auto cipher = MakeX86Cipher(key, allow_vaes);
    if (cipher == nullptr) GTEST_SKIP() << "needs AVX2";
    EXPECT_EQ(encryptions(*cipher), encryptions(*MakeOpenSslCipher(key)));
  }
}

}  // namespace
}  // namespace tensorwell
