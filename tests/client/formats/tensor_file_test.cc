#include "client/formats/tensor_file.h"

#include <sys/stat.h>

#include <numeric>
#include <random>
#include <thread>

#include "client/formats/collection.h"
#include "client/io/paths.h"
#include "core/base/status.h"
#include "core/tensor/element.h"
#include "tests/client/formats/formats_testing.h"

namespace tensorwell {
namespace {

// Any bit patterns, except that a NaN is the one that text can name.
std::string RandomElements(const TensorInfo& info) {
  const DTypeInfo& type = PartOf(InfoOf(info.dtype));
  std::mt19937_64 random(info.dtype);
  std::string elements(Must(ByteSizeOf(info)), '\0');
  for (size_t at = 0; at < elements.size(); at += type.size) {
    uint64_t bits = random() >> (type.dtype == v1::BOOL ? 63 : 64 - type.bits);
    if (type.is_float()) bits = EncodeFloat(DecodeFloat(bits, type), type);
    StoreBits(bits, type, &AsWritableBytes(elements)[at]);
  }
  return elements;
}

TEST(TensorFile, BinaryFormatsKeepEveryDTypeAndShape) {
  for (const Format format : {Format::kNpy, Format::kNpz, Format::kSafetensors,
                              Format::kOnnxTensor}) {
    for (const DTypeInfo& type : AllDTypes()) {
      const bool numpy = format == Format::kNpy || format == Format::kNpz;
      if (numpy && type.npy_code.empty()) continue;
      const bool safetensors = format == Format::kSafetensors;
      if (safetensors && type.safetensors_name.empty()) continue;
      for (const Shape& shape : std::vector<Shape>{
               {}, {0}, {5}, {3, 0, 2}, {2, 3, 4}, Shape(kMaxRank, 1)}) {
        const TensorInfo info = {"t", type.dtype, shape};
        const std::string elements = RandomElements(info);
        if (safetensors && type.bits == 4 && elements.size() % 2 != 0) continue;
        EXPECT_TRUE(Holds(Decode(format, Encode(format, info, elements)),
                          type.dtype, shape, elements))
            << NameOf(format) << " " << type.name << FormatShape(shape);
      }
    }
  }
}

TEST(TensorFile, TextFormatsKeepEveryValueGivenTheDType) {
  for (const Format format :
       {Format::kText, Format::kJson, Format::kCsv, Format::kTsv,
        Format::kMatrixMarket, Format::kRaw}) {
    for (const DTypeInfo& type : AllDTypes()) {
      const bool has_complex =
          format == Format::kMatrixMarket || format == Format::kRaw;
      if (!type.is_real() && !has_complex) continue;
      const TensorInfo info = {"", type.dtype, {27, 37}};
      const std::string elements = RandomElements(info);
      const ReadOptions options = {format, {}, type.dtype, info.shape};
      EXPECT_TRUE(Holds(
          ReadTensor(MemorySource(Encode(format, info, elements)), options),
          type.dtype, info.shape, elements))
          << NameOf(format) << " " << type.name;
    }
  }
}

TEST(TensorFile, LargeTextPassesThroughTemporarySpace) {
  std::vector<int64_t> values(1200 * 1000);
  std::iota(values.begin(), values.end(), -1000);
  const TensorInfo info = {"", v1::INT64, {1200, 1000}};
  EXPECT_TRUE(
      Holds(Decode(Format::kCsv, Encode(Format::kCsv, info, Raw(values))),
            v1::INT64, info.shape, Raw(values)));
}

TEST(TensorFile, EveryCutOfABinaryFileIsRefused) {
  const TensorInfo info = {"t", v1::INT16, {2, 3}};
  for (const Format format : {Format::kNpy, Format::kNpz, Format::kSafetensors,
                              Format::kOnnxTensor}) {
    const std::string file = Encode(format, info, RandomElements(info));
    for (size_t size = 0; size < file.size(); ++size) {
      EXPECT_TRUE(Refused(Decode(format, file.substr(0, size)).status(), {}))
          << NameOf(format) << " " << size;
    }
  }
}

TEST(TensorFile, FirstBytesTellAFormatThatHasNoName) {
  const std::string elements = Raw<int64_t>({1, 2, 3, 4});
  for (const Format format :
       {Format::kText, Format::kNpy, Format::kNpz, Format::kSafetensors,
        Format::kJson, Format::kCsv, Format::kTsv, Format::kMatrixMarket}) {
    const std::string file = Encode(format, {"", v1::INT64, {2, 2}}, elements);
    EXPECT_TRUE(
        Holds(ReadTensor(MemorySource(file)), v1::INT64, {2, 2}, elements))
        << NameOf(format);
  }
}

TEST(TensorFile, RawNeedsADTypeAndWholeElements) {
  EXPECT_TRUE(Refused(Decode(Format::kRaw, "abcd").status(), {"dtype"}));
  const ReadOptions options = {.format = Format::kRaw, .dtype = v1::INT16};
  EXPECT_TRUE(
      Holds(ReadTensor(MemorySource("abcd"), options), v1::INT16, {2}, "abcd"));
  EXPECT_TRUE(
      Refused(ReadTensor(MemorySource("abc"), options).status(), {"3"}));
}

TEST(TensorFile, WhatAFormatCannotHoldIsRefusedBeforeAnyWork) {
  const auto refusal = [](Format format, const TensorInfo& info) {
    StringSink out;
    return WriteTensor(
        format, info, [](ByteSink&) { return absl::InternalError("ran"); },
        out);
  };
  EXPECT_TRUE(Refused(refusal(Format::kNpy, {"", v1::BFLOAT16, {1}}),
                      {"bfloat16", "safetensors"}));
  EXPECT_TRUE(Refused(refusal(Format::kNpz, {"w", v1::FLOAT8_E5M2, {1}}),
                      {"\"w\"", "safetensors"}));
  EXPECT_TRUE(Refused(refusal(Format::kOnnxTensor, {"", v1::INT16, {1 << 30}}),
                      {"2 GiB"}));
  EXPECT_TRUE(Refused(refusal(Format::kMatrixMarket, {"", v1::INT8, {2, 2, 2}}),
                      {"[2, 2, 2]"}));
  EXPECT_TRUE(Refused(refusal(Format::kSafetensors, {"\xFF", v1::INT8, {}}),
                      {"UTF-8"}));
}

TEST(TensorFile, AProducerMustWriteExactlyTheTensor) {
  for (const char* elements : {"abc", "abcde"}) {
    for (const Format format : {Format::kNpy, Format::kNpz, Format::kJson}) {
      EXPECT_THROW(Encode(format, {"", v1::INT8, {4}}, elements),
                   std::runtime_error);
    }
  }
}

TEST(Format, IsChosenByNameOrExtensionInAnyCase) {
  EXPECT_EQ(Must(ChooseOutputFormat("A.NPY", "")), Format::kNpy);
  EXPECT_EQ(Must(ChooseOutputFormat("a.npy", "Csv")), Format::kCsv);
  EXPECT_EQ(Must(ChooseOutputFormat("a", "txt")), Format::kTsv);
  EXPECT_EQ(Must(ChooseOutputFormat("-", "")), Format::kPreview);
  EXPECT_EQ(Must(ChooseOutputFormat("/dev/null", "")), Format::kPreview);
  EXPECT_TRUE(
      Refused(ChooseOutputFormat("a.pt", "").status(), {"a.pt", "npy"}));
  EXPECT_TRUE(
      Refused(ParseFormat("pickle").status(), {"pickle", "safetensors"}));
  for (const Codec& codec : AllCodecs()) {
    EXPECT_EQ(&CodecOf(codec.format), &codec);
    if (codec.format == Format::kPreview) continue;
    EXPECT_EQ(Must(ParseFormat(codec.name)), codec.format);
  }
}

TEST(Format, EveryCodecReadsWhatItWritesAndRecognizesNoOthersFile) {
  const TensorInfo info = {"", v1::FLOAT32, {2, 3}};
  const std::string elements = RandomElements(info);
  for (const Codec& codec : AllCodecs()) {
    SCOPED_TRACE(codec.name);
    const SharedSource file =
        MemorySource(Encode(codec.format, info, elements));
    EXPECT_TRUE(
        Holds(ReadTensor(file, {codec.format, {}, info.dtype, info.shape}),
              info.dtype, info.shape, elements));
    if (codec.recognizes != nullptr) {
      EXPECT_EQ(Must(ChooseInputFormat(std::nullopt, *file)), codec.format);
    }
  }
}

TEST(TensorFile, TextTakesOnlyAShapeThatIsWrittenAsItIs) {
  const auto takes = [](Format format, const std::string& text,
                        const Shape& shape, bool reshape = false) {
    return Must(ReadTensor(MemorySource(text),
                           {format, {}, v1::INT8, shape, reshape}))
               .info()
               .shape == shape;
  };
  EXPECT_TRUE(takes(Format::kCsv, "1,2\n3,4\n", {2, 1, 2}));
  EXPECT_FALSE(takes(Format::kCsv, "1,2\n3,4\n", {2, 2, 1}));
  EXPECT_FALSE(takes(Format::kCsv, "1,2\n3,4\n", {4}));
  EXPECT_TRUE(takes(Format::kCsv, "1,2\n3,4\n", {4}, /*reshape=*/true));
  EXPECT_TRUE(takes(Format::kCsv, "1\n2\n", {2}));
  EXPECT_TRUE(takes(Format::kCsv, "1\n", {}));
  EXPECT_TRUE(takes(Format::kCsv, "", {3, 0}));
  EXPECT_TRUE(takes(Format::kJson, "[[], []]", {2, 0, 3}));
  EXPECT_FALSE(takes(Format::kJson, "[[], []]", {3, 0}));
  EXPECT_FALSE(takes(Format::kJson, "[[1, 2]]", {2}));
  EXPECT_TRUE(takes(Format::kText, "[]", {3, 0}));
}

using TensorPaths = FolderTest;

TEST_F(TensorPaths, ErrorsNameTheFile) {
  EXPECT_TRUE(
      Refused(OpenTensor(Path("no.npy")).status(), {"no.npy", "No such"}));
  EXPECT_TRUE(Refused(OpenTensor(Path("")).status(), {"directory"}));
  Put("m.CSV", "1,2\n3\n");
  EXPECT_TRUE(Refused(OpenTensor(Path("m.CSV")).status(), {"m.CSV", "line 2"}));
}

TEST_F(TensorPaths, AGroupOfFilesReadsEachInTurnAndNoticesAChange) {
  Put("a", "first");
  Put("b", "second");
  FileGroup group;
  const SharedSource a = Must(group.Open(Path("a")));
  const SharedSource b = Must(group.Open(Path("b")));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(AllOf(*a), "first");
    EXPECT_EQ(AllOf(*b), "second");
  }
  Put("new", "other");
  std::filesystem::rename(Path("new"), Path("a"));
  EXPECT_TRUE(Refused(a->ReadStart(5).status(), {"changed"}));
}

TEST_F(TensorPaths, APipeIsReadLikeAFile) {
  ASSERT_EQ(mkfifo(Path("pipe").c_str(), 0600), 0);
  const TensorInfo info = {"", v1::FLOAT32, {3 << 20}};
  const std::string elements = RandomElements(info);
  const std::jthread writer(
      [&] { Put("pipe", Encode(Format::kNpy, info, elements)); });
  EXPECT_TRUE(
      Holds(OpenTensor(Path("pipe")), info.dtype, info.shape, elements));
}

TEST_F(TensorPaths, AFileOfManyGibibytesIsReadInPlace) {
  constexpr int64_t kCount = int64_t{5} << 30;
  Put("big.raw", "");
  std::filesystem::resize_file(Path("big.raw"), 2 * kCount - 2);
  std::ofstream(Path("big.raw"), std::ios::app) << "xy";
  const TensorReader big =
      Must(OpenTensor(Path("big.raw"), {.dtype = v1::INT16}));
  ASSERT_EQ(big.size(), kCount);
  std::string last(4, '?');
  Must(big.Read(kCount - 2, AsWritableBytes(last)));
  EXPECT_EQ(last, std::string("\0\0xy", 4));
  EXPECT_TRUE(
      Refused(big.Read(kCount - 1, AsWritableBytes(last)), {"cut short"}));
}

TEST_F(TensorPaths, NoNameLeadsOutOfItsFolderOrToAnothersFile) {
  const std::vector<std::string> names = {
      "",    "%",    "%2F",  "/",       "..",       "../up",    "/root",
      "a/b", "a\\b", "a\nb", ".hidden", "é.weight", {"a\0b", 3}};
  for (const std::string& name : names) Put(EscapeFileName(name), "x");
  EXPECT_EQ(Listing().size(), names.size());
  EXPECT_TRUE(Listing().contains("%2E.%2Fup"));
  EXPECT_TRUE(Listing().contains("é.weight"));
}

}  // namespace
}  // namespace tensorwell
