#include <numeric>

#include "tests/client/formats/formats_testing.h"

namespace tensorwell {
namespace {

std::string Npy(const std::string& dictionary, const std::string& data,
                char version = 1) {
  const std::string length =
      Raw<uint32_t>({static_cast<uint32_t>(dictionary.size())});
  return std::string("\x93NUMPY") + version + '\0' +
         length.substr(0, version == 1 ? 2 : 4) + dictionary + data;
}

std::string Dictionary(const std::string& descr, const std::string& shape,
                       const std::string& fortran = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + fortran +
         ", 'shape': " + shape + ", }\n";
}

absl::Status Refusal(const std::string& file) {
  return Decode(Format::kNpy, file).status();
}

TEST(Npy, WritesTheHeaderThatNumPyDocuments) {
  std::string dictionary =
      "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  dictionary.resize(128 - 10 - 1, ' ');
  EXPECT_EQ(Encode(Format::kNpy, {"", v1::INT16, {2}}, "abcd"),
            Npy(dictionary + "\n", "abcd"));
}

TEST(Npy, ReadsAnyVersionOrderOfKeysQuotesAndPadding) {
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string file =
        Npy(R"( {"shape":(1L,2L),"fortran_order":False,"descr":"=u2"}  )",
            "abcd", version);
    EXPECT_TRUE(Holds(Decode(Format::kNpy, file), v1::UINT16, {1, 2}, "abcd"));
  }
}

TEST(Npy, BigEndianIsSwappedFromAnyByte) {
  const TensorReader tensor =
      Must(Decode(Format::kNpy, Npy(Dictionary("'>i4'", "(2,)"), "abcdefgh")));
  EXPECT_EQ(AllOf(tensor), "dcbahgfe");
  EXPECT_EQ(Must(tensor.elements().ReadString(3, 2)), "ah");
}

TEST(Npy, FortranOrderIsTransposed) {
  EXPECT_TRUE(
      Holds(Decode(Format::kNpy,
                   Npy(Dictionary("'>u2'", "(2, 3)", "True"), "AaDdBbEeCcFf")),
            v1::UINT16, {2, 3}, "aAbBcCdDeEfF"));
}

TEST(Npy, FortranOrderIsTransposedAcrossTiles) {
  for (const Shape& shape : std::vector<Shape>{{1500, 1501},
                                               {70001, 4, 4},
                                               {2, 1, 300001},
                                               {3, 5, 7, 9, 11, 2, 33}}) {
    // Each element holds its own row-major index.
    const Shape strides = Strides(shape);
    std::vector<int32_t> stored = {0};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const size_t block = stored.size();
      stored.resize(block * shape[axis]);
      for (size_t i = block; i < stored.size(); ++i) {
        stored[i] = stored[i - block] + static_cast<int32_t>(strides[axis]);
      }
    }
    std::vector<int32_t> indices(stored.size());
    std::iota(indices.begin(), indices.end(), 0);
    std::string tuple = FormatShape(shape);
    tuple.front() = '(';
    tuple.back() = ')';
    EXPECT_TRUE(
        Holds(Decode(Format::kNpy,
                     Npy(Dictionary("'<i4'", tuple, "True"), Raw(stored))),
              v1::INT32, shape, Raw(indices)));
  }
}

TEST(Npy, SizesAreCheckedAgainstTheFile) {
  EXPECT_TRUE(
      Refused(Refusal(Npy(Dictionary("'<f8'", "(1000000000000,)"), "x")),
              {"cut short", "8000000000000"}));
  EXPECT_TRUE(
      Refused(Refusal(Npy(Dictionary("'|u1'", "()"), "xy")), {"too long"}));
  EXPECT_TRUE(Refused(
      Refusal(Npy(Dictionary("'<f8'", "(4294967296, 4294967296)"), "")), {}));
  EXPECT_TRUE(Refused(Refusal(Npy(Dictionary("'<f8'", "(-1,)"), "")), {"-1"}));
  EXPECT_TRUE(Refused(
      Refusal(std::string("\x93NUMPY") + '\2' + '\0' + "\xFF\xFF\xFF\xFF"),
      {"limit"}));
}

TEST(Npy, OtherDTypesAreNamed) {
  EXPECT_TRUE(
      Refused(Refusal(Npy(Dictionary("'|O'", "(1,)"), "")), {"pickle"}));
  EXPECT_TRUE(Refused(Refusal(Npy(Dictionary("'<U3'", "(0,)"), "")), {"<U3"}));
  EXPECT_TRUE(
      Refused(Refusal(Npy(Dictionary("'<V2'", "(0,)"), "")), {"safetensors"}));
  EXPECT_TRUE(Refused(
      Refusal(
          Npy(Dictionary("[('a,)', '<f4'), ('b', '<i4', (2,))]", "(0,)"), "")),
      {"not supported"}));
}

TEST(Npy, UntypedBytesTakeAGivenDTypeOfTheirSizeThatNumPyLacks) {
  const auto read = [](const std::string& descr, DType dtype,
                       const std::string& data) {
    return ReadTensor(MemorySource(Npy(Dictionary(descr, "(2,)"), data)),
                      {.dtype = dtype});
  };
  EXPECT_TRUE(
      Holds(read("'<V2'", v1::BFLOAT16, "abcd"), v1::BFLOAT16, {2}, "abcd"));
  EXPECT_TRUE(
      Holds(read("'>V2'", v1::BFLOAT16, "abcd"), v1::BFLOAT16, {2}, "badc"));
  EXPECT_TRUE(Holds(read("'|V1'", v1::FLOAT8_E4M3FN, "ab"), v1::FLOAT8_E4M3FN,
                    {2}, "ab"));
  EXPECT_TRUE(Holds(read("'<f1'", v1::FLOAT8_E4M3FN, "ab"), v1::FLOAT8_E5M2,
                    {2}, "ab"));
  for (const DType dtype : {v1::FLOAT16, v1::FLOAT8_E5M2}) {
    EXPECT_TRUE(Refused(read("'<V2'", dtype, "abcd").status(),
                        {"bfloat16", "--input-dtype"}));
  }
  EXPECT_TRUE(
      Refused(read("'<V2'", v1::BFLOAT16, "abc").status(), {"cut short"}));
}

TEST(Npy, AStructuredDTypeIsNamed) {
  const std::string descr = "[('shape', '<i2', (2,)), (\"it's]\", '|u1')]";
  EXPECT_TRUE(Refused(Refusal(Npy(Dictionary(descr, "()"), "abcde")),
                      {"NumPy dtype", "<i2", "not supported"}));
}

TEST(Npy, MalformedHeadersAreRefused) {
  for (const std::string& dictionary : std::vector<std::string>{
           "", "{}", "{'descr': '|u1', 'shape': ()}", Dictionary("'|u1'", "[]"),
           Dictionary("'|u1'", "(1,,)"), Dictionary("'|u1'", "()", "0"),
           Dictionary("'|u1'", "(), 'more': 1"),
           Dictionary("'|u1'", "(), 'shape': ()"), Dictionary("'|u1", "()")}) {
    EXPECT_TRUE(Refused(Refusal(Npy(dictionary, "x")), {"header"}))
        << dictionary;
  }
  EXPECT_TRUE(Refused(Refusal(Npy("", "", 4)), {"version 4"}));
  EXPECT_TRUE(Refused(Refusal("1,2\n3,4\n5,6\n"), {"not a .npy"}));
}

}  // namespace
}  // namespace tensorwell
