#ifndef TENSORWELL_TESTS_CLIENT_FORMATS_FORMATS_TESTING_H_
#define TENSORWELL_TESTS_CLIENT_FORMATS_FORMATS_TESTING_H_

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "client/formats/tensor_file.h"
#include "tests/support/expect.h"

namespace tensorwell {

template <typename T>
std::string Raw(const std::vector<T>& values) {
  if (values.empty()) return "";
  return {reinterpret_cast<const char*>(values.data()),
          values.size() * sizeof(T)};
}

inline std::string AllOf(ByteSource& source) {
  return Must(source.ReadString(0, source.size()));
}

inline std::string AllOf(const TensorReader& tensor) {
  return AllOf(tensor.elements());
}

inline std::string Encode(Format format, const TensorInfo& info,
                          const std::string& elements) {
  StringSink file;
  Must(WriteTensor(
      format, info, [&](ByteSink& out) { return out.Write(AsBytes(elements)); },
      file));
  return file.bytes();
}

inline absl::StatusOr<TensorReader> Decode(Format format,
                                           const std::string& file) {
  return ReadTensor(MemorySource(file), {.format = format});
}

inline testing::AssertionResult Holds(
    const absl::StatusOr<TensorReader>& tensor, DType dtype, const Shape& shape,
    const std::string& elements) {
  if (!tensor.ok()) return testing::AssertionFailure() << tensor.status();
  if (tensor->info().dtype != dtype || tensor->info().shape != shape) {
    return testing::AssertionFailure() << "it is " << tensor->type().name << " "
                                       << FormatShape(tensor->info().shape);
  }
  return testing::AssertionResult(AllOf(*tensor) == elements)
         << "the elements differ";
}

// A test with an empty folder of its own.
class FolderTest : public testing::Test {
 protected:
  FolderTest() : folder_(testing::TempDir() + "tensorwell-test-XXXXXX") {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
  }
  ~FolderTest() override { std::filesystem::remove_all(folder_); }

  std::string Path(const std::string& name) const {
    return folder_ + "/" + name;
  }

  void Put(const std::string& name, const std::string& bytes) const {
    std::filesystem::create_directories(
        std::filesystem::path(Path(name)).parent_path());
    std::ofstream(Path(name), std::ios::binary) << bytes;
  }

  std::string Get(const std::string& name) const {
    return AllOf(*Must(OpenFile(Path(name))));
  }

  using Names = std::set<std::string>;

  // Everything below the folder, hidden or not.
  Names Listing() const {
    Names names;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(folder_)) {
      names.insert(entry.path().lexically_relative(folder_));
    }
    return names;
  }

 private:
  std::string folder_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_CLIENT_FORMATS_FORMATS_TESTING_H_
