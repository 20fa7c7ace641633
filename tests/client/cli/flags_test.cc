#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <utility>

#include "client/cli/spec_flags.h"
#include "client/cli/values.h"
#include "core/base/variables.h"
#include "tests/support/expect.h"

namespace tensorwell::cli {
namespace {

TEST(ParseShape, ReadsShapesAsPeopleWriteThem) {
  for (const char* text :
       {"2,30", "2x30", "2 X 30", "[2, 30]", "(2, 3e1,)", "2 30"}) {
    EXPECT_EQ(Must(ParseShape(text)), (Shape{2, 30})) << text;
  }
  EXPECT_EQ(Must(ParseShape("0x3")), (Shape{0, 3}));
  EXPECT_EQ(Must(ParseShape("()")), Shape{});
  EXPECT_TRUE(Refused(ParseShape("2,,3").status(), {"empty"}));
  EXPECT_TRUE(Refused(ParseShape("1,000").status(), {"commas"}));
}

TEST(Variables, NoneIsUnknownAfterClearenv) {
  char** const kept = std::exchange(environ, nullptr);
  const std::vector<std::string> warnings = UnknownVariableWarnings();
  environ = kept;
  EXPECT_EQ(warnings, std::vector<std::string>());
}

void ExpectInitializer(const std::string& text, const std::string& json) {
  const v1::Initializer got = Must(ParseInitializer(text));
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
      got, FromJson<v1::Initializer>(json)))
      << text << " gave " << got.DebugString();
}

TEST(ParseInitializer, SetsJustWhatIsGiven) {
  ExpectInitializer("default", R"({"spec": {}})");
  ExpectInitializer("constant", R"({"spec": {"constant": {}}})");
  ExpectInitializer(
      "normal --mean -1 --std=0.02 --seed 0",
      R"({"spec": {"normal": {"mean": -1, "std": 0.02}}, "seed": 0})");
  ExpectInitializer("Sparse_Lengths --total 1e6 --allow-empty",
                    R"({"spec": {"sparse_lengths": {"total": 1000000,
                                                    "allow_empty": true}}})");
  ExpectInitializer("matrix --kind low-rank --rank 2",
                    R"({"spec": {"matrix": {"kind": "LOW_RANK", "rank": 2}}})");
  ExpectInitializer("categorical --weights '1, 0, 2.5'",
                    R"({"spec": {"categorical": {"weights": [1, 0, 2.5]}}})");
}

TEST(ParseInitializer, PicksExactTwinsForLargeIntegers) {
  ExpectInitializer(
      "uniform --low -9007199254740993 --high 18446744073709551615",
      R"({"spec": {"uniform": {"low_int": "-9007199254740993",
                                 "high_uint": "18446744073709551615"}}})");
  ExpectInitializer(
      "default --specials 1 --special-values -inf,9007199254740993",
      R"({"spec": {"specials": {"rate": 1, "values": ["-Infinity"],
                                 "values_int": ["9007199254740993"]}}})");
}

TEST(ParseInitializer, RefusalsListWhatWouldBeAccepted) {
  EXPECT_TRUE(Refused(ParseInitializer("gauss").status(), {"gauss", "normal"}));
  EXPECT_TRUE(Refused(ParseInitializer("normal --sigma 1").status(),
                      {"--sigma", "--std"}));
  EXPECT_TRUE(Refused(ParseInitializer("normal --std").status(), {"--std"}));
  EXPECT_TRUE(
      Refused(ParseInitializer("matrix --kind x").status(), {"--kind", "spd"}));
  EXPECT_TRUE(Refused(ParseInitializer("").status(), {"no strategy"}));
}

TEST(SpecFlags, EveryStrategyAndParameterHasHelp) {
  Command command = {.name = "fill"};
  AddSpecFlags(command);
  EXPECT_EQ(
      std::ssize(command.variants),
      v1::TensorSpec::descriptor()->FindOneofByName("strategy")->field_count() +
          1);
  for (const Variant& variant : command.variants) {
    EXPECT_FALSE(variant.summary.empty()) << variant.name;
    for (const Flag& flag : variant.flags)
      EXPECT_FALSE(flag.help.empty()) << flag.name;
    // A parameter that clashed with a common flag would throw here.
    EXPECT_EQ(Must(ParseArguments(command, variant.name)).variant,
              variant.name);
  }
}

}  // namespace
}  // namespace tensorwell::cli
