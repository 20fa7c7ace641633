#include <openssl/evp.h>

#include <array>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "tests/bench/service/drivers.h"
#include "tests/bench/service/harness.h"

namespace tensorwell::bench {
namespace {

using Consumer = std::function<void(absl::Span<const std::byte>)>;

// The SHA-256 of what `produce` hands to its argument.
std::string DigestOf(const std::function<void(const Consumer&)>& produce) {
  const std::shared_ptr<EVP_MD_CTX> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(state.get(), EVP_sha256());
  produce([&](auto bytes) {
    EVP_DigestUpdate(state.get(), bytes.data(), bytes.size());
  });
  std::string digest(32, '\0');
  EVP_DigestFinal(state.get(), reinterpret_cast<unsigned char*>(digest.data()),
                  nullptr);
  return absl::BytesToHexString(digest);
}

}  // namespace

void Failover(double scale) {
  // Every replica dies four times, so whichever one is serving does.
  constexpr int kKills = 12;
  std::array<std::optional<ServerProcess>, 3> replicas;
  std::string addresses;
  for (auto& replica : replicas) {
    absl::StrAppend(&addresses, addresses.empty() ? "" : ",",
                    replica.emplace(1).address());
  }
  const auto spec = Vector(R"({"seed": 6, "normal": {}})",
                           static_cast<int64_t>(0x1p30 * scale));

  int kills = 0;
  const std::string fetched = DigestOf([&](const Consumer& consume) {
    Require(Client::Connect(addresses).value().FillChunks(
        spec, [&](const Chunk& chunk) {
          consume(chunk.bytes);
          if (chunk.offset > chunk.total / (kKills + 1) * (kills + 1) &&
              kills < kKills) {
            auto& replica = replicas[kills++ % replicas.size()];
            const std::string address = replica->address();
            replica.emplace(1, address);
          }
          return absl::OkStatus();
        }));
  });
  const std::string local = DigestOf(
      [&](const Consumer& consume) { GenerateLocally(spec, consume); });
  std::printf("%.2f GiB through %d kills\nfetched %s\nlocal   %s\n", 4 * scale,
              kills, fetched.c_str(), local.c_str());
  Require(kills == kKills && fetched == local, "the digests differ");
}

}  // namespace tensorwell::bench
