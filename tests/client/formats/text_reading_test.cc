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

// Each text holds [[2, 7], [1, 5]], in the dtype of T.
template <typename T>
void ExpectTheMatrix(DType dtype, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) {
    EXPECT_TRUE(Holds(Table(text), dtype, {2, 2}, Raw<T>({2, 7, 1, 5})))
        << text;
  }
}

TEST(Table, RowLabelsOfRAndPandas) {
  ExpectTheMatrix<int64_t>(
      v1::INT64,
      {"\"V1\" \"V2\"\n\"1\" 2 7\n\"2\" 1 5\n",
       "\"x\",\"y\"\n\"8\",2,7\n\"3\",1,5\n",
       "\"1\"\t\"2\"\n\"1\"\t2\t7\n\"2\"\t1\t5\n", "V1 V2\n1 2 7\n2 1 5\n",
       "x y\na 2 7\nb 1 5\n", "\"1\" 2 7\n\"2\" 1 5\n",
       "\"\",\"1\",\"2\"\n\"1\",2,7\n\"2\",1,5\n",
       "     [,1] [,2]\n[1,]    2    7\n[2,]    1    5\n",
       "     [,1]\n[1,]    2\n[2,]    1\n     [,2]\n[1,]    7\n[2,]    5\n",
       "   0  1\n0  2  7\n1  1  5\n", "    a  b\n30  2  7\n4   1  5\n",
       "    a  b\nid      \n0   2  7\n1   1  5\n", "\t0\t1\n0\t2\t7\n1\t1\t5\n",
       "Unnamed: 0,a,b\n0,2,7\n1,1,5\n", ",part,total\npart,2,7\ntotal,1,5\n"});
}

TEST(Table, LabelsUnderANamedCorner) {
  ExpectTheMatrix<int64_t>(
      v1::INT64,
      {"from,u,v\nu,2,7\nv,1,5\n",
       "Flows 2024\n\nfrom;u;v\nNew York;2;7\nNA;1;5\n",
       "run\ta\tb\nrun 1\t2\t7\nrun 2\t1\t5\n",
       "date,a,b\n2024-01-05,2,7\n2024-01-06,1,5\n", "name a b\nx 2 7\ny 1 5\n",
       "id,0,1\n0,2,7\n1,1,5\n", "id,0,1\nx,2,7\ny,1,5\n",
       "True,a,b\nx,2,7\ny,1,5\n", "名前,甲,乙\n甲,2,7\n乙,1,5\n",
       ",2020,2021\nx,2,7\ny,1,5\n",
       "|    | a | b |\n|---:|--:|--:|\n|  0 | 2 | 7 |\n|  1 | 1 | 5 |\n"});
  ExpectRefusals(Format::kCsv,
                 {{"x,2,7\ny,1,5\n", "label"},
                  {"name,a,b\nx,about 2,7\ny,1,5\n", "line 2: \"about 2\""},
                  {"name,2020,2021\nx,2,7\ny,1,5\n", "line 1"},
                  {"name,a,b\nx,NA,NA\ny,2,7\nz,1,5\n", "line 2"},
                  {"name,a,b\nx,2,7\ny,1,5\nTotal,3,12\n", "line 4"},
                  {"name,a,b\nx,2,7\ny,1,5\n5\n", "line 2"},
                  {"not found\ncode 404\n", "line 2"}});
}

TEST(Table, ACornerCellThatSpellsANumberIsRefused) {
  for (const std::string corner : {"True", "FALSE", "nan", "Inf"}) {
    ExpectRefusals(Format::kCsv,
                   {{corner + ",0,1\n0,2,7\n1,1,5\n", "line 1"},
                    {corner + "\t1\t2\n1\t2\t7\n2\t1\t5\n", "line 1"},
                    {corner + ",a,b\n0,2,7\n1,1,5\n", "line 1"}});
  }
  ExpectRefusals(Format::kCsv, {{"True,5,9\n5,2,7\n9,1,5\n", "line 1"},
                                {"False,True\n2,7\n1,5\n", "line 1"},
                                {"a,b,c\nFalse,2,7\nTrue,1,5\n", "line 2"}});
}

TEST(Table, ComplexNumbersAreNamed) {
  for (const char* text :
       {" (2.0e+00+1.0e+00j), (7-1j)\n", "a,b\n2+1i,7\n", "2,7\n1,5j\n",
        "[[2.+1.j]]", "2.0+1.0im 7.0+0.0im"}) {
    ExpectRefusals(Format::kCsv, {{text, "complex"}});
  }
}

TEST(Table, AColumnThatMayBeAnIndexIsRefused) {
  ExpectRefusals(Format::kCsv,
                 {{"a b\n1 2 7\n2 1 5\n3 9 4\n", "line 2: the first column"},
                  {"id,a,b\n0,2,7\n1,1,5\n2,9,4\n", "line 2: the first column"},
                  {"id,a,b\n0,2,7\n", "line 2: the first column"},
                  {"\"1\",2\n\"2\",1\n", "line 1: the first column"},
                  {"a\tb\n5\t2\t7\n3\t1\t5\n", "line 1: it has no name"},
                  {",,a,b\n0,0,2,7\n0,1,1,5\n", "line 1: it has no name"},
                  {"x y\na 2 7\n3 1 5\n", "line 2: \"a\""},
                  {"\"1\",\"2\"\n2,7\n", "line 1: its numbers may name"},
                  {",a,b\nx,2,7\nTotal,2,7\n", "line 3: \"Total\""}});
}

TEST(Table, ATitleTakesNoColumnAway) {
  for (const std::string title :
       {"My matrix\n", "  My matrix\n", "A =\n", "size = [3, 3]\n",
        "2024-01-05\n", "2020Q1 2020Q2 2020Q3\n", "[Results]\n# note\n",
        "# type: covariance matrix\n"}) {
    EXPECT_TRUE(Holds(Table(title + "1 2 3\n4 5 6\n"), v1::INT64, {2, 3},
                      Raw<int64_t>({1, 2, 3, 4, 5, 6})))
        << title;
  }
}

TEST(Table, AFirstRowWithWordsInACellIsNoTitle) {
  ExpectRefusals(Format::kCsv,
                 {{"2,7,about 1.5\n9,1,5\n", "line 1: \"about 1.5\""},
                  {"a,b\n2,ca. 7\n9,1\n", "line 2: \"ca. 7\""},
                  {"2;7;about 1,5\n9;1;5\n", "line 1: \"about 1,5\""},
                  {"2 7 x,1\n9 1 5\n", "line 1: \"x,1\""},
                  {"2|x 7\n9|1\n", "line 1: \"x 7\""}});
  for (const std::string title : {"Run 3\n", "Results, run 3\n"}) {
    EXPECT_TRUE(Holds(Table(title + "1,2\n3,4\n"), v1::INT64, {2, 2},
                      Raw<int64_t>({1, 2, 3, 4})))
        << title;
  }
}

TEST(Table, MissingValuesAreNoHeader) {
  for (const std::string cell :
       {"NA",   "n/a",     "<NA>",    "NULL", "None",    "missing",
        "-",    "?",       ".",       "⋅",    "#DIV/0!", "#N/A",
        "#NV",  "#WERT!",  "２．５",  "5€",   "#ЗНАЧ!",  "#¿NOMBRE?",
        "####", "Err:502", "*****",   "1+2i", "0x1F",    "1.5f",
        "$5",   "sqrt(2)", "-1.#IND", "\"\"", ""}) {
    const std::string row = absl::StrCat(cell, ",", cell, "\n");
    ExpectRefusals(Format::kCsv,
                   {{row + "2,7\n1,5\n", "line 1"},
                    {"a,b\n" + row + "2,7\n1,5\n", "line 2"},
                    {"2,7\n" + row + "1,5\n", "line 2"},
                    {",a,b\n0," + row + "1,2,7\n2,1,5\n", "line 2"},
                    {",a,b\nx," + row + "y,2,7\nz,1,5\n", "line 2"}});
  }
  ExpectRefusals(Format::kCsv, {{"2\t7\n\t\n1\t5\n", "line 2"},
                                {"2\n\"\"\n1\n", "line 2"},
                                {"2,,7\n1,,5\n", "line 1"},
                                {"a,b,c\n2,7,\n1,5,\n", "line 2"},
                                {",a,b,c\n0,2,7,\n1,1,5,\n", "line 2"},
                                {"-.2E+00-.1E+00\n2 7\n1 5\n", "line 1"},
                                {"A = 9 9\n2 7\n1 5\n", "line 1"}});
}

TEST(Table, WhatMatlabOctaveAndJuliaPrint) {
  ExpectTheMatrix<int64_t>(
      v1::INT64, {">> A\n\nA =\n\n     2     7\n     1     5\n\n",
                  "A =\n\n  2×2 int32 matrix\n\n   2   7\n   1   5\n",
                  "2×2 Matrix{Int64}:\n 2  7\n 1  5\n",
                  "A =\n\n  Column 1\n\n  2\n  1\n\n  Column 2\n\n  7\n  5\n",
                  "```\n| a | b |\n|---|---|\n| 2 | 7 |\n| 1 | 5 |\n```\n"});
  ExpectTheMatrix<double>(
      v1::FLOAT64,
      {"A =\n\n   1.0e+03 *\n\n  0.0020  0.0070\n  0.0010  0.0050\n",
       "A = 1.0e+03 *\n  0.0020  0.0070\n  0.0010  0.0050\n",
       "  1.0e-01 *\n Column 1:\n 20\n 10\n Column 2:\n 70\n 50\n"});
  EXPECT_TRUE(Holds(
      Table("1.0e+02 *\nColumns 1 and 2:\n0.07 Inf\n4 0\nColumn 3:\n3\nNaN\n"),
      v1::FLOAT64, {2, 3}, Raw<double>({7, INFINITY, 300, 400, 0, NAN})));
  ExpectRefusals(
      Format::kCsv,
      {{"Columns 3 through 4\n2 7\n1 5\n", "line 1: expected column"},
       {"Columns 1 through 3\n2 7\n1 5\n", "line 1"},
       {"Column 1\n2\n1\nColumn 2\n7\n", "line 4"},
       {"A = 0.01 *\n2 7\n1 5\n", "may scale"},
       {"1000 *\n2 7 1\n1 5 1\n", "line 1"},
       {"A =\n2 7\nB =\n1 5\n", "line 3"},
       {"A(:,:,1) =\n2 7\nA(:,:,2) =\n1 5\n", "line 3"},
       {"2 7\n⋮ ⋮\n1 5\n", "line 2"},
       {"   0 ... 9\n0  2 ... 7\n1  1 ... 5\n", "\"...\""}});
}

TEST(Table, AVariableCalledV1IsNoHeaderOfR) {
  EXPECT_TRUE(Holds(Table("V1 =\n\n 2 7 3\n 1 5 4\n"), v1::INT64, {2, 3},
                    Raw<int64_t>({2, 7, 3, 1, 5, 4})));
  EXPECT_TRUE(Holds(Table("V1\n0.5 7\n1.5 5\n"), v1::FLOAT64, {2, 2},
                    Raw<double>({0.5, 7, 1.5, 5})));
}

TEST(Numbers, FortransExponents) {
  EXPECT_TRUE(Holds(Table("0.25D+01 -1d-2 1.5D0 0.1-119 .5+201"), v1::FLOAT64,
                    {1, 5}, Raw<double>({2.5, -0.01, 1.5, 1e-120, 5e200})));
  ExpectRefusals(Format::kCsv, {{"1\n1.5D\n", "line 2"},
                                {"1\n1.5-2\n", "line 2"},
                                {"1\n10-200\n", "line 2"}});
}

std::string Octave(const std::string& type_and_rest) {
  return "# Created by Octave\n# name: A\n# type: " + type_and_rest + "\n\n";
}

TEST(Octave, EachTypeOfRealMatrix) {
  const std::string size = "\n# rows: 2\n# columns: 2\n";
  ExpectTheMatrix<int64_t>(
      v1::INT64, {Octave("matrix" + size + " 2 7\n 1 5\n"),
                  Octave("global float matrix" + size + " 2 7\n 1 5\n"),
                  Octave("int32 matrix\n# ndims: 2\n 2 2\n 2\n 1\n 7\n 5\n"),
                  Octave("sparse matrix\n# nnz: 4" + size +
                         "1 1 2\n2 1 1\n1 2 7\n2 2 5\n")});
  EXPECT_TRUE(Holds(Table(Octave("diagonal matrix" + size + "3\n4\n")),
                    v1::INT64, {2, 2}, Raw<int64_t>({3, 0, 0, 4})));
  EXPECT_TRUE(Holds(
      Table(Octave("permutation matrix\n# size: 3\n# orient: c\n2\n3\n1\n")),
      v1::INT64, {3, 3}, Raw<int64_t>({0, 0, 1, 1, 0, 0, 0, 1, 0})));
}

TEST(Octave, Refusals) {
  const std::string size = "\n# rows: 2\n# columns: 2\n";
  ExpectRefusals(
      Format::kCsv,
      {{Octave("scalar\n1") + Octave("scalar\n2"), "line 8: a second variable"},
       {"1\n" + Octave("scalar\n2"), "line 4"},
       {Octave("complex matrix" + size), "complex"},
       {Octave("double_range\n# base, limit, increment\n1 3 1"), "range"},
       {Octave("sq_string\n# elements: 1\n# length: 2\n12"), "string"},
       {Octave("matrix" + size + "2 7\n"), "1 of 2 entries"},
       {Octave("matrix" + size + "2 7\n1 5 3\n"), "line 7: expected 2 numbers"},
       {Octave("diagonal matrix\n# rows: 2\n2\n7\n"), "lacks its size"},
       {Octave("permutation matrix\n# size: 2\n# orient: r\n2\n1\n"),
        "not read"},
       {Octave("matrix\n# ndims: 3\n1 1 2\n3\n4\n"), "line 5"},
       {Octave("sparse matrix\n# nnz: 2" + size + "1 1 2\n"), "1 of 2 entries"},
       {Octave("sparse matrix\n# nnz: 1" + size + "3 1 2\n"), "line 7"}});
}

TEST(NestedLists, PrintsAndLiterals) {
  ExpectTheMatrix<int64_t>(
      v1::INT64, {"tensor([[2, 7],\n        [1, 5]], device='cuda:0')\n",
                  ">>> a\r\nmatrix([[2, 7],\r\n        [1, 5]])\r\n",
                  "Out[3]:\narray([[2, 7], [1, 5]], dtype=object)",
                  "a = np.array([[2, 7],  # first\n [1, 5]], dtype=int)",
                  "[array([2, 7]), array([1, 5])]", "((2, 7), (1, 5))",
                  "[2 7; 1 5]", "A = [2, 7;\n     1, 5;];  % done",
                  "A = [\n2 7\n1 5\n]", "[2, 7\n1, 5]"});
  ExpectTheMatrix<float>(
      v1::FLOAT32,
      {"array([[2., 7.],\n       [1., 5.]], dtype=float32)",
       "array([[2., 7.], [1., 5.]], dtype='>f4')",
       "tf.Tensor(\n[[2. 7.]\n [1. 5.]], shape=(2, 2), dtype=float32)",
       "[[np.float32(2.0), np.float32(7.0)], [np.float32(1), np.float32(5)]]",
       "single([2 7;1 5])"});
  ExpectTheMatrix<double>(v1::FLOAT64,
                          {"Parameter containing:\ntensor([[2., 7.], [1., "
                           "5.]], requires_grad=True)",
                           "tensor([[2., 7.], [1., 5.]], "
                           "dtype=torch.float64,\n grad_fn=<MulBackward0>)"});
}

TEST(NestedLists, AVectorThatNumPyBrokeIntoLinesStaysOne) {
  std::string line;
  for (int i = 0; i < 18; ++i) line += " 100";
  EXPECT_EQ(Must(Table("[" + line.substr(1) + "\n" + line + "]")).info().shape,
            Shape{36});
}

TEST(NestedLists, WhatMayChangeTheValuesIsRefused) {
  ExpectRefusals(Format::kCsv,
                 {{"[2 7; 1 5]'", "text follows"},
                  {"np.array([[2, 7], [1, 5]]).T", "text follows"},
                  {"np.diag([2, 7])", "np.diag"},
                  {"np.array([[2.5]], dtype=int)", "2.5"},
                  {"np.array([2, 7], ndmin=2)", "ndmin"},
                  {"array([], shape=(0, 3), dtype=float64)", "shape"},
                  {"array([[2]], dtype=complex64)", "complex64"},
                  {"array([[2]], dtype='timedelta64[s]')", "timedelta64"},
                  {"tensor([[2, ..., 7]])", "left out"},
                  {"[2 ...\n 7; 1 5]", "continues a line"},
                  {"[2 7;\n 1]", "line 2: ragged"},
                  {"[2, 7\n 1]", "line 2: ragged"},
                  {"[2; 1;; 7; 5]", "line 1"},
                  {"[2 - 7; 1 - 5]", "\"-\""},
                  {"[2, #N/A\n 7]", "#N/A"},
                  {"[(2), (7)]", "parentheses"},
                  {"A = [2 7; 1 5]\nB = [1]", "line 2"}});
  std::string calls;
  for (int i = 0; i < 10000; ++i) calls += "array(";
  ExpectRefusals(Format::kJson, {{calls, "deep"}});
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
           "\"Title\"\n\"1,125\",2\n\"-0,5\",400\n",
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

TEST(Text, AFailureToReadIsNotTheEnd) {
  const std::string rest = std::string(2 * kStreamChunkBytes, '\n') + '\0';
  for (const std::string start :
       {"1 2", "[[1, 2]]", "%%MatrixMarket matrix array real general\n1 1\n2"})
    EXPECT_TRUE(Refused(Table(start + rest).status(), {"zero bytes"})) << start;
}

TEST(Table, WhatIsRaggedOrAmbiguousIsRefusedWithItsLine) {
  ExpectRefusals(Format::kCsv,
                 {{"1,2\n3\n", "line 2: ragged"},
                  {"a,b\n\n1,2\n3,4,5\n", "line 4: ragged"},
                  {",1,3\n4,5,\n", "line 1: it has an empty cell"},
                  {"1,,3\n4,5,\n", "line 1: it has an empty cell"},
                  {"1\t\t3\n4\t\t6\n", "line 1: it has an empty cell"},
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

TEST(NestedLists, AnyPartMayStraddleTwoChunks) {
  const std::string list = "[[2.5,\r\n7]],\r\ndtype=float32)";
  for (size_t before = 0; before < list.size(); before += 2) {
    const std::string padding(kStreamChunkBytes - 6 - before, ' ');
    EXPECT_TRUE(
        Holds(Decode(Format::kJson, absl::StrCat("array(", padding, list)),
              v1::FLOAT32, {1, 2}, Raw<float>({2.5, 7})))
        << before;
  }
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

TEST(MatrixMarket, ABannerIsNeverAComment) {
  const std::string rest =
      "MatrixMarket matrix coordinate real general\n2 2 2\n1 1 3\n2 2 4\n";
  for (const char* start : {"%", "% ", "", "%%%", "% by hand\n%%"}) {
    for (const Format format : {Format::kCsv, Format::kMatrixMarket}) {
      EXPECT_TRUE(Holds(Decode(format, start + rest), v1::INT64, {2, 2},
                        Raw<int64_t>({3, 0, 0, 4})))
          << start;
    }
  }
  ExpectRefusals(Format::kCsv, {{"Title\n%%" + rest, "line 2"}});
}

TEST(MatrixMarket, RepeatedEntriesAddUp) {
  EXPECT_TRUE(
      Holds(Table(Market(
                "coordinate real skew-symmetric\n2 2 3\n2 1 .5\n1 1 0\n2 1 2")),
            v1::FLOAT64, {2, 2}, Raw<double>({0, -2.5, 2.5, 0})));
  EXPECT_TRUE(Holds(Table(Market("coordinate integer general\n1 1 2\n"
                                 "1 1 9007199254740992\n1 1 1")),
                    v1::INT64, {1, 1}, Raw<int64_t>({9007199254740993})));
  ExpectRefusals(Format::kMatrixMarket,
                 {{Market("coordinate integer general\n1 1 2\n"
                          "1 1 9223372036854775807\n1 1 1"),
                   "line 4: it repeats"}});
}

TEST(MatrixMarket, OnlyARealFileRoundsLongIntegers) {
  const std::string rest = " general\n1 2\n100000000000000000000000\n1\n";
  EXPECT_TRUE(Holds(Table(Market("array real" + rest)), v1::FLOAT64, {1, 2},
                    Raw<double>({1e23, 1})));
  ExpectRefusals(Format::kMatrixMarket,
                 {{Market("array integer" + rest), "give the dtype float64"}});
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
       {Market("array quaternion general\n"), "quaternion"},
       {Market("array complex general\n1 1\n2\n"), "imaginary"},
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
