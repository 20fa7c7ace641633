#include <utility>

#include "client/formats/collection.h"
#include "client/formats/safetensors.h"
#include "client/io/zip.h"
#include "tests/client/formats/formats_testing.h"

namespace tensorwell {
namespace {

std::string Safetensors(const std::string& json, const std::string& data) {
  return Raw<uint64_t>({json.size()}) + json + data;
}

using Files = std::vector<std::pair<std::string, std::string>>;

std::string Zip(const Files& files, bool compressed) {
  std::vector<ZipMember> members;
  for (const auto& [name, bytes] : files) {
    members.push_back({name, std::ssize(bytes), compressed});
  }
  StringSink zip;
  Must(WriteZip(
      members,
      [&](size_t i, ByteSink& out) {
        return out.Write(AsBytes(files[i].second));
      },
      zip));
  return zip.bytes();
}

std::string Rewritten(Format format, const std::string& file,
                      const std::vector<bool>& replaced,
                      const std::string& elements) {
  StringSink out;
  Must(Must(CodecOf(format).read_archive(MemorySource(file)))
           ->Rewrite(
               replaced,
               [&](size_t, ByteSink& sink) {
                 return sink.Write(AsBytes(elements));
               },
               out));
  return out.bytes();
}

constexpr char kHeader[] =
    R"({"z":{"dtype":"C64","shape":[1],"data_offsets":[2,10],"note":[1]},)"
    R"( "__metadata__":{"format":"pt"},)"
    R"( "w":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]}})";

TEST(Safetensors, AHeaderIsReadWithoutItsData) {
  for (const std::string& file :
       {Safetensors(kHeader, ""), std::string(kHeader)}) {
    const auto header = Must(ReadSafetensorsHeader(MemorySource(file)));
    ASSERT_EQ(header->tensors().size(), 2);
    EXPECT_EQ(header->tensors()[0].dtype, v1::FLOAT8_E4M3FN);
    EXPECT_EQ(header->tensors()[1].dtype, v1::COMPLEX64);
    EXPECT_TRUE(Refused(header->Open(0).status(), {"no data"}));

    StringSink out;
    Must(header->Rewrite(
        {true, true},
        [](size_t i, ByteSink& sink) {
          return sink.Write(AsBytes(i == 0 ? "ww" : "zzzzzzzz"));
        },
        out));
    EXPECT_EQ(
        out.bytes(),
        Safetensors(
            R"({"__metadata__":{"format":"pt"},)"
            R"("w":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]},)"
            R"("z":{"dtype":"C64","shape":[1],"data_offsets":[2,10],"note":[1]}})"
            "      ",
            "wwzzzzzzzz"));
  }
}

TEST(Safetensors, RewritingChangesOnlyTheReplacedBytes) {
  EXPECT_EQ(Rewritten(Format::kSafetensors, Safetensors(kHeader, "wwzzzzzzzz"),
                      {true, false}, "WW"),
            Safetensors(kHeader, "WWzzzzzzzz"));
}

TEST(Safetensors, WideDTypesComeFirstSoThatAllAreAligned) {
  const std::string elements[] = {"aaa", "bb", "cccccccc"};
  StringSink file;
  Must(WriteSafetensors(
      {{"a", v1::BOOL, {3}}, {"b", v1::FLOAT16, {1}}, {"c", v1::INT64, {}}}, {},
      [&](size_t i, ByteSink& out) { return out.Write(AsBytes(elements[i])); },
      file));
  EXPECT_TRUE(file.bytes().ends_with("ccccccccbbaaa"));
  EXPECT_EQ(file.bytes().find("cccccccc") % 8, 0);
}

TEST(Safetensors, MalformedHeadersAreRefused) {
  const auto u8 = [](const std::string& name, const std::string& shape,
                     const std::string& offsets) {
    return '"' + name + R"(":{"dtype":"U8","shape":)" + shape +
           R"(,"data_offsets":)" + offsets + "}";
  };
  const std::string a = u8("a", "[1]", "[0,1]");
  for (const auto& [json, mention] :
       Files{{"{" + a + "," + u8("a", "[1]", "[1,2]") + "}", "twice"},
             {"{" + a + "," + u8("b", "[1]", "[2,3]") + "}", "begins at 2"},
             {"{" + a + "," + u8("b", "[1]", "[0,1]") + "}", "begins at 0"},
             {"{" + u8("a", "[2]", "[0,1]") + "}", "takes 2 bytes"},
             {"{" + u8("a", "[-1]", "[0,1]") + "}", "shape"},
             {"{" + u8("a", "[1.0]", "[0,1]") + "}", "shape"},
             {"{" + u8("a", "[1]", "[1,0]") + "}", "data_offsets"},
             {"{" + u8("a", "[1]", "[0,18446744073709551615]") + "}",
              "data_offsets"},
             {"{" + u8("a", R"([1],"shape":[1])", "[0,1]") + "}", "twice"},
             {R"({"__metadata__":{"n":1}})", "strings"},
             {R"({"a":1})", "\"a\""},
             {R"({"a":)" + std::string(100000, '['), "deep"},
             {"[]", "object"},
             {"{} x", "not valid JSON"}}) {
    EXPECT_TRUE(
        Refused(ReadSafetensors(MemorySource(Safetensors(json, ""))).status(),
                {mention}));
  }
  EXPECT_TRUE(Refused(
      Decode(Format::kSafetensors, Safetensors("{" + a + "}", "xy")).status(),
      {"too long"}));
  EXPECT_TRUE(
      Refused(Decode(Format::kSafetensors, "version https://git-lfs").status(),
              {"not a safetensors"}));
}

TEST(Npz, RewritingKeepsOtherMembersAndTheirCompression) {
  const auto npy = [](const std::string& elements) {
    return Encode(Format::kNpy, {"", v1::INT8, {2}}, elements);
  };
  for (const bool compressed : {false, true}) {
    const auto zip = [&](const std::string& a) {
      return Zip({{"a.npy", npy(a)},
                  {"notes", "hello"},
                  {"e", ""},
                  {"b.npy", npy("bb")}},
                 compressed);
    };
    const auto archive =
        Must(CodecOf(Format::kNpz).read_archive(MemorySource(zip("aa"))));
    EXPECT_EQ(archive->tensors()[1].dtype, v1::DTYPE_UNSPECIFIED);
    EXPECT_TRUE(Holds(archive->Open(3), v1::INT8, {2}, "bb"));
    EXPECT_EQ(
        Rewritten(Format::kNpz, zip("aa"), {true, false, false, false}, "AA"),
        zip("AA"));
  }
}

TEST(Npz, HoldsAFixedTime) {
  // The start of 1980, as with numpy.savez, at offset 10 of the local header.
  EXPECT_EQ(Zip({{"a", "b"}}, false).substr(10, 4),
            Raw<uint16_t>({0, 1 << 5 | 1}));
}

TEST(Npz, ACompressedMemberIsReadInAnyOrder) {
  std::vector<int32_t> values(700000);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<int32_t>(i / 64);
  const std::string npy =
      Encode(Format::kNpy, {"", v1::INT32, {700000}}, Raw(values));
  const TensorReader tensor =
      Must(Decode(Format::kNpz, Zip({{"a.npy", npy}}, true)));
  for (const int first : {600000, 699999, 64, 300000, 0}) {
    std::string element(4, '\0');
    Must(tensor.Read(first, AsWritableBytes(element)));
    EXPECT_EQ(element, Raw<int32_t>({first / 64}));
  }
}

TEST(Npz, ADamagedMemberFailsItsChecksum) {
  std::string file = Encode(Format::kNpz, {"", v1::INT8, {5}}, "hello");
  file[file.find("hello")] = 'j';
  const TensorReader tensor = Must(Decode(Format::kNpz, file));
  EXPECT_TRUE(Refused(tensor.elements().ReadStart(5).status(), {"CRC"}));
}

TEST(Npz, AMemberCannotClaimMoreThanTheFileHolds) {
  std::string file = Zip({{"a.npy", "x"}}, true);
  // In the directory's entry, the size follows the name and the zip64 tag.
  file.replace(file.rfind("a.npy") + 9, 8, Raw<uint64_t>({2147483647}));
  EXPECT_TRUE(
      Refused(Decode(Format::kNpz, file).status(), {"claims 2147483647"}));
}

TEST(Npz, ADamagedDirectoryIsRefused) {
  const std::string file = Encode(Format::kNpz, {"", v1::INT8, {5}}, "hello");
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_FALSE(Decode(Format::kNpz, file.substr(0, size)).ok()) << size;
  EXPECT_FALSE(Decode(Format::kNpz, file + file).ok());
  // A changed byte is refused, or else is one that says nothing of the tensor.
  for (size_t at = 0; at < file.size(); ++at) {
    std::string damaged = file;
    damaged[at] = static_cast<char>(~damaged[at]);
    const auto tensor = Decode(Format::kNpz, damaged);
    if (!tensor.ok()) continue;
    EXPECT_EQ(tensor->elements().ReadStart(9).value_or("hello"), "hello") << at;
  }
}

class EveryArchive : public testing::TestWithParam<Format> {
 protected:
  static absl::Status Write(absl::Span<const TensorInfo> tensors,
                            ByteSink& out) {
    const auto repeat_index = [&](size_t i, ByteSink& sink) {
      const std::string elements(*ByteSizeOf(tensors[i]), static_cast<char>(i));
      return sink.Write(AsBytes(elements));
    };
    return CodecOf(GetParam()).write_archive(tensors, {}, repeat_index, out);
  }
};

TEST_P(EveryArchive, KeepsManyTensorsApart) {
  std::vector<TensorInfo> tensors(70000);  // More than 16 bits count.
  for (int i = 0; i < std::ssize(tensors); ++i) {
    tensors[i] = {"é/\"" + std::to_string(i),
                  i % 2 == 0 ? v1::INT8 : v1::FLOAT32,
                  {i % 3}};
  }
  StringSink file;
  Must(Write(tensors, file));
  const auto archive =
      Must(CodecOf(GetParam()).read_archive(MemorySource(file.bytes())));
  ASSERT_EQ(archive->tensors().size(), tensors.size());
  for (size_t stored = 0; stored < tensors.size(); ++stored) {
    const int i = std::stoi(archive->tensors()[stored].name.substr(4));
    ASSERT_TRUE(
        Holds(archive->Open(stored), tensors[i].dtype, tensors[i].shape,
              std::string(*ByteSizeOf(tensors[i]), static_cast<char>(i))));
  }
}

TEST_P(EveryArchive, OneOfSeveralTensorsIsPickedByName) {
  StringSink file;
  Must(Write({{"a", v1::INT8, {}}, {"b", v1::INT8, {}}}, file));
  const SharedSource source = MemorySource(file.bytes());
  EXPECT_TRUE(Holds(ReadTensor(source, {.name = "b"}), v1::INT8, {}, "\1"));
  EXPECT_TRUE(Refused(ReadTensor(source).status(), {R"("a", "b")"}));
  EXPECT_TRUE(Refused(ReadTensor(source, {.name = "c"}).status(), {R"("c")"}));
}

TEST_P(EveryArchive, MayBeEmptyButNotRepeatAName) {
  StringSink file;
  Must(Write({}, file));
  EXPECT_TRUE(Must(CodecOf(GetParam()).read_archive(MemorySource(file.bytes())))
                  ->tensors()
                  .empty());
  EXPECT_TRUE(Refused(Write({{"a", v1::INT8, {}}, {"a", v1::INT8, {}}}, file),
                      {"twice"}));
}

TEST_P(EveryArchive, PassesOnTheErrorOfAProducer) {
  StringSink file;
  const auto fail = [](size_t, ByteSink&) {
    return absl::UnavailableError("gone");
  };
  EXPECT_EQ(
      CodecOf(GetParam()).write_archive({{"a", v1::INT8, {9}}}, {}, fail, file),
      absl::UnavailableError("gone"));
}

INSTANTIATE_TEST_SUITE_P(, EveryArchive,
                         testing::Values(Format::kNpz, Format::kSafetensors));

}  // namespace
}  // namespace tensorwell
