#include "client/formats/gguf.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/client/formats/formats_testing.h"

namespace tensorwell {
namespace {

// Files are put together by hand here, from the format's specification.
std::string U32(uint32_t number) { return Raw<uint32_t>({number}); }
std::string U64(uint64_t number) { return Raw<uint64_t>({number}); }
std::string Counted(const std::string& text) { return U64(text.size()) + text; }

std::string GgufStart(uint64_t tensors, uint64_t keys) {
  return "GGUF" + U32(3) + U64(tensors) + U64(keys);
}

std::string GgufEntry(const std::string& name,
                      const std::vector<uint64_t>& extents, uint32_t type,
                      uint64_t offset) {
  return Counted(name) + U32(extents.size()) + Raw(extents) + U32(type) +
         U64(offset);
}

std::string PaddedTo(size_t alignment, std::string bytes) {
  bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
  return bytes;
}

constexpr uint32_t kTypeQ4_0 = 2;
constexpr uint32_t kTypeI8 = 24;
constexpr uint32_t kValueUint32 = 4;
constexpr uint32_t kValueString = 8;
constexpr uint32_t kValueArray = 9;

// Aligned to 64: int8 [2, 3], then one block of Q4_0.
std::string TwoTensorHeader() {
  return GgufStart(2, 2) + Counted("general.alignment") + U32(kValueUint32) +
         U32(64) + Counted("nested") + U32(kValueArray) + U32(kValueArray) +
         U64(1) + U32(kValueString) + U64(1) + Counted("\xFF") +
         GgufEntry("a", {3, 2}, kTypeI8, 0) +
         GgufEntry("q", {32, 1}, kTypeQ4_0, 64);
}

std::string TwoTensorFile(const std::string& first) {
  return PaddedTo(64, TwoTensorHeader()) + PaddedTo(64, first) +
         PaddedTo(64, std::string(18, 'q'));
}

absl::Status ReadingGguf(const std::string& file) {
  return ReadGguf(MemorySource(file)).status();
}

TEST(Gguf, WritesExtentsInnermostFirstAndPadsEachPart) {
  EXPECT_EQ(Encode(Format::kGguf, {"w", v1::INT8, {2, 3}}, "abcdef"),
            PaddedTo(32, GgufStart(1, 0) + GgufEntry("w", {3, 2}, kTypeI8, 0)) +
                PaddedTo(32, "abcdef"));
}

TEST(Gguf, OpensBlocksOnlyAsBytes) {
  const auto file = Must(ReadGguf(MemorySource(TwoTensorFile("abcdef"))));
  EXPECT_TRUE(Holds(file->Open(0), v1::INT8, {2, 3}, "abcdef"));
  EXPECT_TRUE(Refused(file->Open(1).status(), {"Q4_0"}));
  EXPECT_TRUE(Holds(file->OpenAs(1, v1::UINT8), v1::UINT8, {1, 1, 18},
                    std::string(18, 'q')));
}

TEST(Gguf, ARewriteChangesOnlyWhatIsReplaced) {
  StringSink copy;
  Must(Must(ReadGguf(MemorySource(TwoTensorFile("abcdef"))))
           ->Rewrite(
               {true, false},
               [](size_t, ByteSink& out) {
                 return out.Write(AsBytes("ABCDEF"));
               },
               copy));
  EXPECT_EQ(copy.bytes(), TwoTensorFile("ABCDEF"));
}

TEST(Gguf, OnlyTheLastPaddingMayBeMissing) {
  const std::string file = TwoTensorFile("abcdef");
  const size_t last_byte = file.rfind('q');
  for (size_t size = 0; size <= file.size(); ++size) {
    const std::string part = file.substr(0, size);
    if (size > last_byte) {
      EXPECT_TRUE(ReadingGguf(part).ok()) << size;
    } else {
      EXPECT_TRUE(Refused(ReadingGguf(part), {"cut short"})) << size;
    }
    EXPECT_EQ(GgufFile::Read(MemorySource(part), /*header_only=*/true).ok(),
              size >= TwoTensorHeader().size())
        << size;
  }
  EXPECT_TRUE(Refused(ReadingGguf(file + "x"), {"too long"}));
}

TEST(Gguf, RefusesEveryCountThatTheFileCannotHold) {
  for (const uint64_t count : {uint64_t{1000}, uint64_t{1} << 61, UINT64_MAX}) {
    const std::string key = GgufStart(0, 1) + Counted("k");
    for (const std::string& start :
         {GgufStart(count, 0), GgufStart(0, count),
          GgufStart(0, 1) + U64(count), GgufStart(1, 0) + U64(count),
          key + U32(kValueString) + U64(count),
          key + U32(kValueArray) + U32(kValueUint32) + U64(count),
          key + U32(kValueArray) + U32(kValueString) + U64(count),
          key + U32(kValueArray) + U32(kValueArray) + U64(count)}) {
      EXPECT_TRUE(Refused(ReadingGguf(start + std::string(64, '\0')),
                          {"cut short", std::to_string(count)}));
    }
  }
}

// A file of a terabyte that is all zeros after its start.
class HugeFile final : public ByteSource {
 public:
  explicit HugeFile(std::string start) : start_(std::move(start)) {}
  int64_t size() const override { return int64_t{1} << 40; }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    EXPECT_LT(offset + std::ssize(out), 1 << 20);
    for (std::byte& byte : out) {
      byte = static_cast<std::byte>(offset < std::ssize(start_) ? start_[offset]
                                                                : 0);
      ++offset;
    }
    return absl::OkStatus();
  }

  std::string start_;
};

TEST(Gguf, RefusesCountsPastItsLimitsWithoutReadingOn) {
  for (const std::string& start :
       {GgufStart(1 << 21, 0), GgufStart(0, 1 << 21), GgufStart(1 << 30, 0),
        GgufStart(0, 1) + U64(1 << 30)}) {
    EXPECT_TRUE(Refused(ReadGguf(std::make_shared<HugeFile>(start)).status(),
                        {"limit"}));
  }
}

TEST(Gguf, NamesWhatIsWrongWithAHeader) {
  const std::string one_key = GgufStart(0, 1);
  const std::string one_tensor = GgufStart(1, 0);
  const std::string pair = Counted("k") + U32(kValueUint32) + U32(0);
  const std::string alignment = one_key + Counted("general.alignment");
  std::string deep = one_key + Counted("k") + U32(kValueArray);
  for (int level = 0; level < 1000; ++level) deep += U32(kValueArray) + U64(1);
  const std::pair<std::string, std::string> cases[] = {
      {"version https://git-lfs", "not a GGUF"},
      {"GGUF" + U32(1), "version 1"},
      {"GGUF" + U32(3 << 24), "big-endian"},
      {one_key + Counted("k") + U32(13), "13"},
      {deep, "nest"},
      {GgufStart(0, 2) + pair + pair, "twice"},
      {alignment + U32(kValueUint32) + U32(0), "power of two"},
      {alignment + U32(kValueUint32) + U32(48), "power of two"},
      {alignment + U32(kValueString) + Counted("32"), "uint32"},
      {one_tensor + Counted("w") + U32(UINT32_MAX), "axes"},
      {one_tensor + GgufEntry("w", {32}, 4, 0), "ggml type 4"},
      {one_tensor + GgufEntry("w", {48}, kTypeQ4_0, 0), "blocks of 32"},
      {one_tensor + GgufEntry("w", {}, kTypeQ4_0, 0), "blocks of 32"},
      {one_tensor + GgufEntry("w", {UINT64_MAX}, kTypeI8, 0), "-1"},
      {one_tensor + GgufEntry("w", {1ULL << 32, 1ULL << 32}, kTypeI8, 0),
       "2^63"},
      {one_tensor + GgufEntry("w", {INT64_MAX}, kTypeI8, 0), "2^62"},
      {one_tensor + GgufEntry("w", {1}, kTypeI8, 32), "begins at 32"},
      {GgufStart(2, 0) + GgufEntry("w", {1}, kTypeI8, 0) +
           GgufEntry("v", {1}, kTypeI8, 0),
       "begins at 0"},
      {GgufStart(2, 0) + GgufEntry("w", {1}, kTypeI8, 0) +
           GgufEntry("w", {1}, kTypeI8, 32),
       "twice"}};
  for (const auto& [header, cause] : cases) {
    EXPECT_TRUE(Refused(ReadingGguf(header + std::string(32, '\0')), {cause}));
  }
}

TEST(Gguf, RefusesWhatItCannotHoldBeforeItWrites) {
  const std::pair<TensorInfo, std::string> cases[] = {
      {{"w", v1::UINT8, {1}}, "uint8"},
      {{"w", v1::INT8, {1, 1, 1, 1, 1}}, "4 axes"},
      {{std::string(64, 'w'), v1::INT8, {1}}, "63 bytes"},
      {{"w", v1::UINT8, {2, 17}, "Q4_0"}, "[2, 17]"},
      {{"w", v1::INT8, {2, 18}, "Q4_0"}, "not int8"},
      {{"w", v1::UINT8, {2, 18}, "Q9"}, "Q9"}};
  for (const auto& [info, cause] : cases) {
    StringSink file;
    EXPECT_TRUE(
        Refused(WriteTensor(
                    Format::kGguf, info,
                    [](ByteSink&) { return absl::InternalError("ran"); }, file),
                {cause}));
    EXPECT_EQ(file.bytes(), "");
  }
}

}  // namespace
}  // namespace tensorwell
