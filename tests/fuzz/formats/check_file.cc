#include "tests/fuzz/formats/check_file.h"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/formats/collection.h"
#include "client/formats/gguf.h"
#include "client/formats/tensor_file.h"
#include "client/io/zip.h"

namespace tensorwell {
namespace {

// A sparse or compressed file can stand for far more.
constexpr int64_t kMaxReadBytes = 1 << 14;

void Require(bool condition, absl::string_view failure) {
  if (condition) return;
  std::cerr << failure << "\n";
  std::abort();
}

bool Accepted(const absl::Status& status) {
  Require(status.ok() || absl::IsInvalidArgument(status), status.ToString());
  return status.ok();
}

absl::StatusOr<std::string> Encode(Format format, const TensorInfo& info,
                                   const std::string& elements) {
  StringSink file;
  absl::Status status = WriteTensor(
      format, info, [&](ByteSink& out) { return out.Write(AsBytes(elements)); },
      file);
  if (!status.ok()) return status;
  return file.bytes();
}

void CheckTensor(Format format, const absl::StatusOr<TensorReader>& tensor) {
  if (!Accepted(tensor.status())) return;
  const TensorInfo& info = tensor->info();
  const auto elements = tensor->elements().ReadStart(kMaxReadBytes);
  if (!Accepted(elements.status())) return;
  const int64_t size = tensor->elements().size();
  if (size > kMaxReadBytes) {
    Accepted(tensor->elements().ReadString(size - 9, 9).status());
    return;
  }
  Require(Encode(Format::kText, info, *elements).ok(), "cannot be printed");

  const bool is_text = CodecOf(format).shape_in_text != nullptr;
  // Text cannot hold an empty tensor's shape.
  if (is_text && size == 0) return;
  const auto file = Encode(format, info, *elements);
  if (!Accepted(file.status())) return;
  const auto again =
      ReadTensor(MemorySource(*file), {format, {}, info.dtype, info.shape});
  Require(again.ok(), again.status().ToString());
  Require(again->info().dtype == info.dtype &&
              again->info().shape == info.shape &&
              again->elements().ReadStart(size) == elements,
          "reads back as another tensor");
}

void CheckArchive(Format format, const SharedSource& source) {
  const auto archive = CodecOf(format).read_archive(source);
  if (!Accepted(archive.status())) return;
  const size_t count = (*archive)->tensors().size();
  for (size_t i = 0; i < count; ++i) CheckTensor(format, (*archive)->Open(i));

  StringSink copy;
  const auto unused = [](size_t, ByteSink&) {
    return absl::InternalError("ran");
  };
  if (!Accepted((*archive)->Rewrite(std::vector<bool>(count), unused, copy)))
    return;
  const auto again = CodecOf(format).read_archive(MemorySource(copy.bytes()));
  Require(again.ok() && (*again)->tensors().size() == count,
          "the copy differs");
}

std::string Compressed(const std::string& npy) {
  StringSink zip;
  WriteZip(
      {{"a.npy", std::ssize(npy), true}, {"b.npy", std::ssize(npy), false}},
      [&](size_t, ByteSink& out) { return out.Write(AsBytes(npy)); }, zip)
      .IgnoreError();
  return zip.bytes();
}

// With metadata of every kind, and a tensor in blocks.
std::string GgufModel() {
  std::string strings;
  AppendGgufNumber(GgufValueType::kString, strings);
  AppendGgufNumber(uint64_t{1}, strings);
  AppendGgufString("token", strings);
  std::string nested;
  AppendGgufNumber(GgufValueType::kArray, nested);
  AppendGgufNumber(uint64_t{1}, nested);
  const GgufHeader header = {
      .metadata = {GgufPair::OfString("general.architecture", "llama"),
                   GgufPair::OfNumber("general.alignment",
                                      GgufValueType::kUint32, uint32_t{8}),
                   GgufPair::OfNumber("eps", GgufValueType::kFloat32, 1e-5F),
                   {"tokens", GgufValueType::kArray, strings},
                   {"nested", GgufValueType::kArray, nested + strings}},
      .tensors = {{"w", v1::UINT8, {1, 1, 18}, "Q4_0"}, {"b", v1::INT16, {9}}}};
  StringSink file;
  const auto produce = [](size_t, ByteSink& out) {
    return out.Write(AsBytes(std::string(18, 'x')));
  };
  Require(WriteGgufFile(header, produce, file).ok(), "the seed is invalid");
  return file.bytes();
}

// Forms that writing one tensor never gives.
std::vector<std::string> OtherForms(Format format) {
  const std::string npy = absl::StrReplaceAll(
      *Encode(Format::kNpy, {"", v1::INT16, {2, 3, 2}}, std::string(24, 'x')),
      {{"<", ">"}, {"False", "True "}});
  switch (format) {
    case Format::kNpy:
      return {npy};
    case Format::kNpz:
      return {Compressed(npy)};
    case Format::kGguf:
      return {GgufModel()};
    case Format::kOnnxTensor:
      return {"\x08\x02\x10\x03\x2A\x02\x01\x02",
              "\x10\x01\x6A\x0D\x0A\x08location\x12\x01w\x70\x01"};
    case Format::kJson:
      return {"[[True False]\n [nan \"-Infinity\"]]",
              "A = [1, 2 ...\n; 3, 4d0\n5, 6]; % c",
              ">>> a\ntensor([(np.half(1), np.nan)], dtype=torch.half, "
              "size=(1, 2), grad_fn=<F>)"};
    case Format::kCsv:
      return {
          "\xEF\xBB\xBFTitle 1\r\n;a;b\r\nx;\"1,5\";2 # c\r\n\r\ny;3;1,234\r\n",
          "1 9007199254740993\n#N/A\t-inf",
          "A =\n1.0e+03 *\nColumns 1 and 2:\n1 2\n3 4\nColumn 3\n5\n6",
          "     [,1]\n[1,]    2\n     [,2]\n[1,]    7",
          "    a  b\nid\n0   2  7\n1   1  0.5-100",
          "\"V1\" \"V2\"\n\"1\" 2 7\n\"2\" 1 5",
          "from,u,v\nu,2,7\nv,1,5",
          "id,a\n0,1\n1,NA\n,\n",
          "# type: matrix\n# rows: 1\n# columns: 2\n1 2",
          "# type: int8 matrix\n# ndims: 2\n1 2\n3\n4",
          "# type: sparse matrix\n# nnz: 1\n# rows: 2\n# columns: 2\n1 2 3",
          "# type: diagonal matrix\n# rows: 1\n# columns: 2\n3",
          "# type: permutation matrix\n# size: 2\n# orient: c\n2\n1"};
    case Format::kMatrixMarket:
      return {
          "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 .5\n3 3 "
          "1",
          "%%MatrixMarket matrix coordinate pattern general\n% c\n2 3 2\n1 "
          "2\n1 2",
          "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n-2\n3"};
    default:
      return {};
  }
}

}  // namespace

void CheckFile(Format format, std::string bytes) {
  const SharedSource source = MemorySource(std::move(bytes));
  if (CodecOf(format).is_archive()) return CheckArchive(format, source);
  CheckTensor(format, ReadTensor(source, {.format = format}));
}

void WriteSeeds(Format format, const std::string& folder) {
  std::vector<std::string> seeds = OtherForms(format);
  for (const DTypeInfo& type : AllDTypes()) {
    for (const Shape& shape : std::vector<Shape>{{}, {2, 3}, {2, 0, 1}}) {
      const TensorInfo info = {"t", type.dtype, shape};
      const auto file =
          Encode(format, info, std::string(*ByteSizeOf(info), '\1'));
      if (file.ok()) seeds.push_back(*file);
    }
  }
  for (size_t i = 0; i < seeds.size(); ++i) {
    std::ofstream(absl::StrCat(folder, "/seed", i), std::ios::binary)
        << seeds[i];
  }
}

}  // namespace tensorwell
