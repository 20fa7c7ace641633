#ifndef TENSORWELL_TESTS_SERVER_SUPPORT_TEMPORARY_FOLDER_H_
#define TENSORWELL_TESTS_SERVER_SUPPORT_TEMPORARY_FOLDER_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace tensorwell {

class TemporaryFolder {
 public:
  TemporaryFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

  // Returns the file's path.
  std::string Write(const std::string& name,
                    const std::string& contents) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << contents;
    return file;
  }

 private:
  std::string path_ = testing::TempDir() + "server-XXXXXX";
};

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SERVER_SUPPORT_TEMPORARY_FOLDER_H_
