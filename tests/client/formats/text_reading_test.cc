#include <cmath>
#include <limits>
#include <utility>

#include "tests/client/formats/formats_testing.h"

namespace tensorwell {
namespace {

using Refusals = std::vector<std::pair<std::string, std::string>>;

absl::StatusOr<TensorReader> Table(const std::string& text) {
  return Decode(Format::kCsv, text);
}

void ExpectRefusals(Format format, const Refusals& refusals) {
  for (const auto& [text, mention] : refusals) {
    EXPECT_TRUE(Refused(Decode(format, text).status(), {mention})) << text;
  }
}

TEST(Table, IntegersAsPeopleSaveThem) {
  for (const char* text : {
           "1,-2\n3,4\n",
           "1,-2\r3,4",
           "\uFEFF1;-2\r\n\r\n3;4\r\n;\r\n\x1A",
           " +1   -2\n\t3\t04 ",
           "1\t-2\t\n3 4\n",
           "1,\t-2,\n3, 4,\n",
           "| 1 | -2 |\n| 3 | 4 |\n",
           "\"1\",\"−2\"\n\"3\",\"4\"\n",
           ",,\n,1,-2\n,3,4\n",
           "# a, b\n% 5 6\n1,-2  # first\n// 7,8\n3,4\n",
           "a,b\n1,-2\n3,4\n",
           "\"x; 1\",\"y, 2\"\n1,-2\n3,4\n",
           "sep=;\nResults of run 7, 2024;\n\na;b\n1;-2\n3;4\n",
           "Matrix 2 x 2\n1 -2\n3 4\n",
           "[Results]\n1 -2\n3 4\n",
           ",0,1\n0,1,-2\n1,3,4\n",
           ",a,b\nrow #1,1,-2\n# note\n\"#2\",3,4\n",
           "\"\",\"V1\",\"V2\"\n\"a\",1,-2\n\"b\",3,4\n",
       }) {
    EXPECT_TRUE(
        Holds(Table(text), v1::INT64, {2, 2}, Raw<int64_t>({1, -2, 3, 4})))
        << text;
  }
}

TEST(Table, ALabelledRowDoesNotVanishAsAComment) {
  ExpectRefusals(Format::kCsv,
                 {{",a,b\n#1,9,9\nr1,1,2\nr2,3,4", "line 2"},
                  {",a,b\nr1,1,2\n%,9,9\nr2,3,4", "label a row"}});
}

TEST(Table, ABadCellIsBlamedAndNotALabel) {
  ExpectRefusals(Format::kCsv, {{",a,b\nr1,n/a,2\nr2,3,4", "line 2: \"n/a\""}});
}

TEST(Table, FloatsAsPeopleSaveThem) {
  for (const char* text : {
           "1.125,2\n-.5,4E2\n",
           "1,125;2\n-0,5;4,0e+02\n",
           "1.125;2\n-0.5;400\n",
           "1,125\t2\n-0,5\t400\n",
           "\"1,125\",2\n\"-0,5\",400\n",
       }) {
    EXPECT_TRUE(Holds(Table(text), v1::FLOAT64, {2, 2},
                      Raw<double>({1.125, 2, -0.5, 400})))
        << text;
  }
  EXPECT_TRUE(Holds(Table("NaN -Inf -0 5e-324"), v1::FLOAT64, {1, 4},
                    Raw<double>({NAN, -INFINITY, -0.0, 5e-324})));
}

TEST(Table, ALineEndMayStraddleTwoChunks) {
  const std::string comment = "#" + std::string(kStreamChunkBytes - 2, 'x');
  EXPECT_TRUE(
      Refused(Table(comment + "\r\n1,2\r\n3\r\n").status(), {"line 3"}));
}

TEST(Table, WhatIsRaggedOrAmbiguousIsRefusedWithItsLine) {
  ExpectRefusals(Format::kCsv,
                 {{"1,2\n3\n", "line 2: ragged"},
                  {"a,b\n\n1,2\n3,4,5\n", "line 4: ragged"},
                  {"1,,3\n4,5,\n", "line 2: its empty cells"},
                  {"1,2\n3,x\n", "line 2: \"x\""},
                  {"1,2\n3;4\n", "line 2"},
                  {"1,2x\n3,4\n5,6\n", "line 1: \"2x\""},
                  {"NA,2,3\n4,5,6\n", "line 1: \"NA\""},
                  {"NA,NA,3\n4,5,6\n", "line 1: \"NA\""},
                  {"5%,10%\n1,2\n3,4\n", "line 1: \"5%\""},
                  {"1/2,1/3\n1,2\n3,4\n", "line 1: \"1/2\""},
                  {"1,,3\n4,5,6\n", "line 1: it has an empty cell"},
                  {"1,2\n#N/A,4\n5,6\n", "line 2: \"#N/A\""},
                  {"1,2\n3,4\nTotal,6\n", "line 3"},
                  {"name,a,b\nx,1,2\ny,3,4\n", "line 2: \"x\""},
                  {"1,5 2,5\n3,5 4,5\n", "line 1"},
                  {"1,5;2\n3.5;4\n", "line 2: \"3.5\" and \"1,5\""},
                  {"1;2\n3.500;4\n", "line 2: \"3.500\" is ambiguous"},
                  {"\"1,234\",2\n3,4\n", "line 1: \"1,234\" is ambiguous"},
                  {"1 234\t5\n6 789\t1\n", "line 1"},
                  {"1,2\n1e999,4\n", "line 2: \"1e999\""},
                  {"0x10,1\n2,3\n", "line 1"},
                  {"# nothing\n", "no numbers"},
                  {{"\xFF\xFE"
                    "1\0,\0002\0",
                    8},
                   "UTF-16"}});
}

TEST(Numbers, ChooseTheDType) {
  constexpr int64_t kMin = std::numeric_limits<int64_t>::min();
  EXPECT_TRUE(Holds(Table("-9223372036854775808 9007199254740993"), v1::INT64,
                    {1, 2}, Raw<int64_t>({kMin, 9007199254740993})));
  EXPECT_TRUE(Holds(Table("0 18446744073709551615"), v1::UINT64, {1, 2},
                    Raw<int64_t>({0, -1})));
  EXPECT_TRUE(Holds(Table("TRUE,false"), v1::BOOL, {1, 2}, Raw<char>({1, 0})));
  EXPECT_TRUE(Holds(Table("1.0 18446744073709551616"), v1::FLOAT64, {1, 2},
                    Raw<double>({1, 0x1p64})));
}

TEST(Numbers, NoIntegerIsSilentlyRounded) {
  ExpectRefusals(Format::kCsv,
                 {{"1\n18446744073709551616\n", "line 2: the integer"},
                  {"-1\n9223372036854775808\n", "line 2: the integer"},
                  {"9007199254740993\n0.5\n", "line 1: the integer"}});
}

TEST(Numbers, ADTypeThatIsAskedForRoundsOnceAndChecksItsRange) {
  const auto as = [](DType dtype, const std::string& text) {
    return ReadTensor(MemorySource(text), {.dtype = dtype});
  };
  // Just above the midpoint of two float32 values, but that midpoint as a
  // double.
  EXPECT_TRUE(Holds(as(v1::FLOAT32, "1.00000005960464477539062500001"),
                    v1::FLOAT32, {1, 1}, Raw<float>({0x1.000002p0F})));
  EXPECT_TRUE(Holds(as(v1::INT8, "2.0"), v1::INT8, {1, 1}, "\2"));
  EXPECT_TRUE(Refused(as(v1::INT8, "128").status(), {"128", "int8"}));
  EXPECT_TRUE(Refused(as(v1::INT8, "0.5").status(), {"0.5"}));
  EXPECT_TRUE(Refused(as(v1::FLOAT16, "70000").status(), {"float16"}));
  EXPECT_TRUE(Refused(as(v1::FLOAT8_E4M3FN, "inf").status(), {"inf"}));
}

TEST(NestedLists, OfJsonPythonAndNumPy) {
  for (const char* text :
       {"[[[1,2]],[[3,4]]]", "\xEF\xBB\xBF[[[1 2]]\r\n\n [[3 4]]]\n",
        R"([ [["1", "2",],], [[3, 4]] ])"}) {
    EXPECT_TRUE(Holds(Decode(Format::kJson, text), v1::INT64, {2, 1, 2},
                      Raw<int64_t>({1, 2, 3, 4})));
  }
  EXPECT_TRUE(Holds(Decode(Format::kJson, R"([NaN, "-Infinity"])"), v1::FLOAT64,
                    {2}, Raw<double>({NAN, -INFINITY})));
  EXPECT_TRUE(
      Holds(Decode(Format::kJson, "7"), v1::INT64, {}, Raw<int64_t>({7})));
  EXPECT_TRUE(
      Holds(Decode(Format::kJson, "[[], []]"), v1::FLOAT64, {2, 0}, ""));
}

TEST(NestedLists, Refusals) {
  ExpectRefusals(Format::kJson, {{"[[1, 2],\n [3]]", "line 2: ragged"},
                                 {"[[1, 2],\n 3]", "line 2: ragged"},
                                 {"[1,\n [2]]", "line 2: ragged"},
                                 {"[[],\n [[]]]", "line 2: ragged"},
                                 {"[[],\n [1]]", "line 2: ragged"},
                                 {"[1,5 2,5]", "comma"},
                                 {"[1,,2]", "line 1"},
                                 {"[1, null]", "\"null\""},
                                 {"[1 ... 9]", "left out"},
                                 {"[[1, 2]", "ends inside"},
                                 {"[1]\n[2]", "line 2"},
                                 {R"({"m": [1]})", "object"},
                                 {" ", "no numbers"},
                                 {std::string(100000, '['), "deep"}});
}

std::string Market(const std::string& rest) {
  return "%%MatrixMarket matrix " + rest;
}

TEST(MatrixMarket, EveryLayoutAndSymmetry) {
  const auto holds = [](const std::string& rest, const Shape& shape,
                        const std::vector<int64_t>& elements) {
    return Holds(Decode(Format::kMatrixMarket, Market(rest)), v1::INT64, shape,
                 Raw(elements));
  };
  EXPECT_TRUE(holds("array real general\n% c\n\n2 3\n1\n4\n2\n5\n3\n6", {2, 3},
                    {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(holds("ARRAY Integer Symmetric\r\n3 3\r\n1\n2\n3\n4\n5\n6\n",
                    {3, 3}, {1, 2, 3, 2, 4, 5, 3, 5, 6}));
  EXPECT_TRUE(holds("array integer skew-symmetric\n3 3\n1\n-2\n3\n", {3, 3},
                    {0, -1, 2, 1, 0, -3, -2, 3, 0}));
  EXPECT_TRUE(holds("coordinate integer general\n2 3 2\n2 1 7\n1 3 8\n", {2, 3},
                    {0, 0, 8, 7, 0, 0}));
  EXPECT_TRUE(holds("coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n", {2, 2},
                    {0, 1, 1, 1}));
  EXPECT_TRUE(holds("coordinate real general\n1 2 0\n", {1, 2}, {0, 0}));
}

TEST(MatrixMarket, ASparseMatrixTakesNoRoomForItsZeros) {
  const TensorReader matrix = Must(Decode(
      Format::kMatrixMarket,
      Market(
          "coordinate real general\n1000000 1000000 1\n1000000 999999 0.1\n")));
  const int64_t end = matrix.elements().size();
  EXPECT_EQ(Must(matrix.elements().ReadString(end - 13, 13)),
            Raw<double>({0.1, 0}).substr(3));
}

TEST(MatrixMarket, Refusals) {
  ExpectRefusals(
      Format::kMatrixMarket,
      {{"2 2\n", "line 1: expected a banner"},
       {Market("array complex general\n"), "complex"},
       {Market("array real general\n1000000 1000000\n1\n"),
        "line 3: cut short"},
       {Market("array real general\n1 1\n1\n2\n"), "line 4: more entries"},
       {Market("array real general\n-1 1\n"), "line 2"},
       {Market("array real symmetric\n1 2\n"), "square"},
       {Market("array integer general\n1 1\n0.5\n"), "line 3"},
       {Market("coordinate real general\n2 2 1\n0 1 5\n"), "start at 1"},
       {Market("coordinate real general\n2 2 1\n1 1\n"), "line 3"},
       {Market("coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n"),
        "line 4: line 3"},
       {Market("coordinate real skew-symmetric\n2 2 1\n1 1 5\n"), "diagonal"}});
}

}  // namespace
}  // namespace tensorwell
