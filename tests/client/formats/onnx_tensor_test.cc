#include "client/formats/onnx_tensor.h"

#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include "absl/strings/str_cat.h"
#include "tests/client/formats/formats_testing.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

constexpr char kTestData[] = "/usr/share/libonnx-testdata/data";

onnx::TensorProto Proto(const std::string& text) {
  onnx::TensorProto tensor;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &tensor));
  return tensor;
}

absl::StatusOr<TensorReader> FromText(const std::string& text) {
  return Decode(Format::kOnnxTensor, Proto(text).SerializeAsString());
}

TEST(OnnxTensor, ReadsTypedFields) {
  EXPECT_TRUE(Holds(FromText("data_type: 1 float_data: 1.5"), v1::FLOAT32, {},
                    Raw<float>({1.5})));
  EXPECT_TRUE(Holds(FromText("data_type: 11 double_data: 0.1"), v1::FLOAT64, {},
                    Raw<double>({0.1})));
  EXPECT_TRUE(Holds(FromText("data_type: 7 int64_data: -9"), v1::INT64, {},
                    Raw<int64_t>({-9})));
  EXPECT_TRUE(Holds(FromText("data_type: 12 uint64_data: 4294967295"),
                    v1::UINT32, {}, "\xFF\xFF\xFF\xFF"));
  EXPECT_TRUE(Holds(FromText("dims: 2 data_type: 3 int32_data: [-128, 127]"),
                    v1::INT8, {2}, "\x80\x7F"));
  EXPECT_TRUE(Holds(FromText("data_type: 10 int32_data: 0xBC01"), v1::FLOAT16,
                    {}, "\x01\xBC"));
  EXPECT_TRUE(Holds(FromText("data_type: 17 int32_data: 0xB8"),
                    v1::FLOAT8_E4M3FN, {}, "\xB8"));
  EXPECT_TRUE(
      Holds(FromText("data_type: 9 int32_data: 1"), v1::BOOL, {}, "\1"));
}

TEST(OnnxTensor, RefusesWhatIsNotANumericTensor) {
  EXPECT_TRUE(
      Refused(FromText("data_type: 8 string_data: 'a'").status(), {"STRING"}));
  EXPECT_TRUE(Refused(FromText("data_type: 99").status(), {"99"}));
  EXPECT_TRUE(
      Refused(FromText("data_type: 2 int32_data: 256").status(), {"256"}));
  EXPECT_TRUE(Refused(FromText("data_type: 1 dims: -1").status(), {"-1"}));
  EXPECT_TRUE(Refused(FromText("data_type: 1 dims: 1000000000000").status(),
                      {"cut short"}));
  EXPECT_TRUE(
      Refused(Decode(Format::kOnnxTensor, "\x4A\xFF\xFF\xFF\x7F").status(),
              {"cut short"}));
}

TEST(OnnxTensor, NewDataReplacesTheOldAndNothingElse) {
  onnx::TensorProto tensor =
      Proto("data_type: 2 doc_string: 'd' int32_data: 1");
  SetExternalData({"w.bin", 4, 1}, tensor);
  EXPECT_EQ(tensor.int32_data_size(), 0);
  const OnnxExternalData data = Must(ExternalDataOf(tensor)).value();
  EXPECT_EQ(absl::StrCat(data.location, data.offset, data.length.value()),
            "w.bin41");
  SetRawData("x", tensor);
  EXPECT_EQ(
      tensor.SerializeAsString(),
      Proto("data_type: 2 doc_string: 'd' raw_data: 'x'").SerializeAsString());
}

class OnnxExternal : public FolderTest {
 protected:
  absl::StatusOr<TensorReader> Read(const OnnxExternalData& data) {
    onnx::TensorProto tensor = Proto("data_type: 2 dims: 2");
    SetExternalData(data, tensor);
    Put("model/t.pb", tensor.SerializeAsString());
    return OpenTensor(Path("model/t.pb"));
  }
};

TEST_F(OnnxExternal, IsReadFromBesideTheFile) {
  Put("model/sub/w", "abcdef");
  EXPECT_TRUE(Holds(Read({"sub/w", 1, 2}), v1::UINT8, {2}, "bc"));
  EXPECT_TRUE(Holds(Read({"./sub/w", 3, {}}), v1::UINT8, {2}, "de"));
  EXPECT_TRUE(Refused(Read({"sub/w", 5, 2}).status(), {"cut short"}));
  EXPECT_TRUE(Refused(Read({"sub/w", 0, 3}).status(), {"too long"}));
  EXPECT_TRUE(Refused(Read({"sub/w", -1, 2}).status(), {"offset"}));
  EXPECT_TRUE(Refused(Read({"absent", 0, 2}).status(), {"absent"}));
}

TEST_F(OnnxExternal, NeverLeavesTheFolder) {
  Put("model2/w", "ab");
  Put("model/w", "ab");
  fs::create_directory_symlink("../model2", Path("model/link"));
  for (const std::string& location : std::vector<std::string>{
           "../model2/w", Path("model2/w"), "link/w", ""}) {
    EXPECT_TRUE(Refused(Read({location, 0, 2}).status(), {"its folder"}));
  }
}

TEST_F(OnnxExternal, MayBeALinkIntoTheFolderWhereTheFileReallyIs) {
  Put("blobs/data", "ab");
  Put("blobs2/data", "ab");
  fs::create_directory(Path("model"));
  fs::create_symlink("../blobs/data", Path("model/w"));
  fs::create_symlink("../blobs2/data", Path("model/other"));
  EXPECT_TRUE(Refused(Read({"w", 0, 2}).status(), {"its folder"}));
  fs::rename(Path("model/t.pb"), Path("blobs/tensor"));
  fs::create_symlink("../blobs/tensor", Path("model/t.pb"));
  EXPECT_TRUE(Holds(Read({"w", 0, 2}), v1::UINT8, {2}, "ab"));
  EXPECT_TRUE(Refused(Read({"other", 0, 2}).status(), {"its folder"}));
}

template <typename Message>
Message Load(const fs::path& path) {
  Message message;
  EXPECT_TRUE(message.ParseFromString(AllOf(*Must(OpenFile(path)))));
  return message;
}

// The type that a model declares for "input_0.pb", "output_2.pb" and so on.
const onnx::TypeProto& DeclaredType(const onnx::GraphProto& graph,
                                    const std::string& file) {
  int index = std::stoi(file.substr(file.find('_') + 1));
  if (file.starts_with("output")) return graph.output(index).type();
  std::set<std::string> weights;
  for (const auto& tensor : graph.initializer()) weights.insert(tensor.name());
  for (const auto& input : graph.input()) {
    if (!weights.contains(input.name()) && index-- == 0) return input.type();
  }
  throw std::runtime_error("no input for " + file);
}

void ExpectRoundTrip(const fs::path& path) {
  const TensorReader tensor = Must(OpenTensor(path));
  const TensorInfo& info = tensor.info();
  auto expected = Load<onnx::TensorProto>(path);
  if (!expected.has_raw_data()) SetRawData(AllOf(tensor), expected);
  if (expected.name().empty()) expected.clear_name();
  EXPECT_TRUE(Encode(Format::kOnnxTensor, info, AllOf(tensor)) ==
              expected.SerializeAsString());
  for (const Format format : {Format::kSafetensors, Format::kNpy}) {
    if (format == Format::kNpy && info.dtype == v1::BFLOAT16) continue;
    EXPECT_TRUE(Holds(Decode(format, Encode(format, info, AllOf(tensor))),
                      info.dtype, info.shape, expected.raw_data()));
  }
}

TEST(OnnxTestData, EveryNumericTensorRoundTripsAndTheRestAreRefused) {
  if (!fs::exists(kTestData)) GTEST_SKIP() << "needs Debian's libonnx-testdata";
  int numeric = 0;
  int others = 0;
  for (const auto& entry : fs::recursive_directory_iterator(kTestData)) {
    const fs::path& path = entry.path();
    if (path.extension() != ".pb") continue;
    SCOPED_TRACE(path);
    const auto model =
        Load<onnx::ModelProto>(path.parent_path().parent_path() / "model.onnx");
    const onnx::TypeProto& type = DeclaredType(model.graph(), path.filename());
    if (FindDType(type.tensor_type().elem_type()) != nullptr) {
      ++numeric;
      ExpectRoundTrip(path);
    } else {
      ++others;
      EXPECT_TRUE(Refused(OpenTensor(path).status(), {}));
    }
  }
  RecordProperty("numeric", numeric);
  RecordProperty("others", others);
  EXPECT_GT(numeric, 2000);
}

}  // namespace
}  // namespace tensorwell
