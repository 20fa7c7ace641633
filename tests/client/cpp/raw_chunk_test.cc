#include "client/cpp/internal/raw_chunk.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <gtest/gtest.h>

#include <string>

#include "tensorwell/v1/fill.pb.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

std::string Wire(const std::string& json) {
  return FromJson<v1::FillResponse>(json).SerializeAsString();
}

absl::Status ParseInBlocks(const std::string& wire, int block,
                           RawChunk& chunk) {
  google::protobuf::io::ArrayInputStream stream(
      wire.data(), static_cast<int>(wire.size()), block);
  return chunk.Parse(stream);
}

// The data is "abcdefgh".
constexpr char kResponse[] = R"({"offset": 5000000000, "total": 6000000000,
    "tensor": {"shape": [3, 2000000000], "dtype": "INT16", "data": "YWJjZGVmZ2g="}})";

void ExpectResponse(const RawChunk& chunk) {
  EXPECT_EQ(chunk.offset, 5000000000);
  EXPECT_EQ(chunk.total, 6000000000);
  EXPECT_EQ(chunk.shape, (Shape{3, 2000000000}));
  EXPECT_EQ(chunk.dtype, v1::INT16);
  std::string data(chunk.byte_size, '?');
  chunk.CopyTo(reinterpret_cast<std::byte*>(data.data()));
  EXPECT_EQ(data, "abcdefgh");
}

TEST(RawChunk, ReadsAMessageCutAnywhere) {
  const std::string wire = Wire(kResponse);
  RawChunk chunk;
  for (int block = 1; block <= static_cast<int>(wire.size()); ++block) {
    Must(ParseInBlocks(wire, block, chunk));
    ExpectResponse(chunk);
  }
  ASSERT_EQ(chunk.pieces.size(), 1U);
  EXPECT_EQ(static_cast<const void*>(chunk.pieces[0].data()),
            &wire[wire.find("abcdefgh")]);
}

TEST(RawChunk, ReadsFieldsInAnyOrderAndSkipsUnknownOnes) {
  const std::string unknown_field = "\x7a\x02hi";
  const std::string wire =
      Wire(R"({"tensor": {"data": "YWJjZGVmZ2g="}})") + unknown_field +
      Wire(R"({"tensor": {"shape": [3, 2000000000], "dtype": "INT16"}})") +
      Wire(R"({"total": 6000000000})") + Wire(R"({"offset": 5000000000})");
  RawChunk chunk;
  Must(ParseInBlocks(wire, 3, chunk));
  ExpectResponse(chunk);
}

TEST(RawChunk, RefusesJustThePrefixesThatProtocolBuffersRefuses) {
  const std::string wire = Wire(kResponse);
  for (size_t size = 0; size < wire.size(); ++size) {
    const std::string prefix = wire.substr(0, size);
    RawChunk chunk;
    EXPECT_EQ(ParseInBlocks(prefix, 4, chunk).ok(),
              v1::FillResponse().ParseFromString(prefix))
        << size;
  }
}

}  // namespace
}  // namespace tensorwell
