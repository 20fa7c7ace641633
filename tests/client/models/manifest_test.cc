#include "client/models/manifest.h"

#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "client/models/shard_index.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

absl::Status Entry(const std::string& members) {
  return ParseManifest("[{" + members + "}]").status();
}

TEST(Manifest, VersionOneIsReadAndWrittenLikeThis) {
  const std::string text = R"({
  "version": 1,
  "metadata": {"format":"pt"},
  "shard_index": "m.safetensors.index.json",
  "tensors": [
    {"name":"w","spec":{"shape":[2,3],"dtype":"INT8","seed":7,"name":"n","normal":{"std":0.1}},"shard":"a.safetensors","sha256":")" +
                           std::string(64, 'a') + R"("},
    {"name":"mask","keep":true}
  ]
}
)";
  const Manifest manifest = Must(ParseManifest(text));
  EXPECT_EQ(manifest.tensors[0].spec->normal().std(), 0.1);
  EXPECT_EQ(manifest.tensors[0].shard, "a.safetensors");
  EXPECT_FALSE(manifest.tensors[1].spec.has_value());
  EXPECT_EQ(Must(FormatManifest(manifest)), text);
}

TEST(Manifest, ABareListWithAByteOrderMarkAndAnUpperCaseDigestIsRead) {
  const Manifest manifest = Must(ParseManifest(
      "\xEF\xBB\xBF[\r\n{\"name\": \"\", \"spec\": {}, \"shard\": null, "
      "\"sha256\": \"" +
      std::string(64, 'F') + "\"}]\r\n"));
  EXPECT_EQ(manifest.tensors.at(0).sha256, std::string(64, 'f'));
}

TEST(Manifest, HardNumbersSurviveRewriting) {
  const Manifest first = Must(ParseManifest(R"([
    {"name": "a", "spec": {"seed": 18446744073709551615, "constant": {"value": -0}}},
    {"name": "b", "spec": {"shape": [0], "uniform": {"low_int": -9223372036854775807}}},
    {"name": "c", "spec": {"specials": {"values": ["NaN", 5e-324, 0.30000000000000004]}}}])"));
  const Manifest again = Must(ParseManifest(Must(FormatManifest(first))));
  EXPECT_EQ(again.tensors[0].spec->seed(), UINT64_MAX);
  EXPECT_TRUE(std::signbit(again.tensors[0].spec->constant().value()));
  EXPECT_EQ(again.tensors[1].spec->uniform().low_int(), -INT64_MAX);
  const auto& values = again.tensors[2].spec->specials().values();
  EXPECT_TRUE(std::isnan(values[0]));
  EXPECT_EQ(values[1], 5e-324);
  EXPECT_EQ(values[2], 0.1 + 0.2);
}

TEST(Manifest, ALaterVersionIsRefusedAheadOfItsNewKeys) {
  EXPECT_TRUE(Refused(ParseManifest(R"({"version": 2, "new": 1})").status(),
                      {"version", "2", "upgrade"}));
}

TEST(Manifest, TheVersionMayBeInQuotes) {
  EXPECT_TRUE(ParseManifest(R"({"version": "1", "tensors": []})").ok());
}

TEST(Manifest, AMistakeIsRefusedWithItsPlace) {
  const std::string w = R"("name": "w", "spec": {})";
  EXPECT_TRUE(Refused(Entry(w + R"(, "sha265": "")"),
                      {"tensors[0] \"w\"", "\"sha265\"", "sha256"}));
  EXPECT_TRUE(Refused(Entry(w + R"(, "sha256": "abc")"), {"64 hex"}));
  EXPECT_TRUE(Refused(Entry(w + R"(, "shard": "../x")"), {"shard", "../x"}));
  EXPECT_TRUE(Refused(Entry(w + R"(, "keep": true)"), {"spec", "keep"}));
  EXPECT_TRUE(Refused(Entry(w + R"(, "spec": {})"), {"\"spec\" occurs twice"}));
  EXPECT_TRUE(Refused(Entry(w + "}, {" + w), {"tensors[1]", "same name"}));
  EXPECT_TRUE(Refused(Entry(R"("spec": {})"), {"name is required"}));
  EXPECT_TRUE(Refused(Entry(R"("name": 3)"), {"name must be a string"}));
  EXPECT_TRUE(
      Refused(Entry(R"("name": "w", "spec": {"norml": {}})"), {"norml"}));
  EXPECT_TRUE(Refused(ParseManifest("[\n{},\n]").status(), {"line 3"}));
  EXPECT_TRUE(Refused(ParseManifest("3").status(), {"object", "number"}));
  EXPECT_TRUE(Refused(ParseManifest("{}").status(), {"tensors is required"}));
  EXPECT_TRUE(Refused(
      ParseManifest(R"({"tensors": [], "metadata": {"a": 1}})").status(),
      {"metadata", "strings"}));
  EXPECT_TRUE(
      Refused(ParseManifest(std::string(1'000'000, '[')).status(), {"nested"}));
}

TEST(Manifest, ANameThatIsNotUtf8CannotBeWritten) {
  EXPECT_TRUE(Refused(FormatManifest({{{"\xFF"}}}).status(), {"UTF-8"}));
}

TEST(ShardIndex, AShardMustLieInsideTheFolder) {
  EXPECT_EQ(Must(ParseShardIndex(R"({"weight_map": {"w": "a/b"}, "x": 1})")),
            (WeightMap{{"w", "a/b"}}));
  EXPECT_TRUE(
      Refused(ParseShardIndex(R"({"weight_map": {"w": "/b"}})").status(),
              {"\"w\"", "/b"}));
  EXPECT_TRUE(Refused(ParseShardIndex(R"({"weight_map": {"w": 1}})").status(),
                      {"\"w\"", "file"}));
  EXPECT_TRUE(Refused(ParseShardIndex("[]").status(), {"weight_map"}));
}

}  // namespace
}  // namespace tensorwell
