#include "client/io/folder_merge.h"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <functional>

#include "client/io/output.h"
#include "tests/client/formats/formats_testing.h"

namespace {

// If set, it runs before each rename, which fails if it returns false.
std::function<bool()> before_rename;

}  // namespace

// Takes the place of the C library's.
extern "C" int rename(const char* from, const char* to) noexcept {
  if (!before_rename || before_rename())
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
  errno = EIO;
  return -1;
}

namespace tensorwell {
namespace {

// The parameter is the number of renames that succeed. Replacing three files
// takes six: three out and three in.
class FolderMergeDeathTest : public FolderTest,
                             public testing::WithParamInterface<int> {
 protected:
  static constexpr const char* kFiles[] = {"a", "b", "sub/c"};

  FolderMergeDeathTest() {
    for (const std::string name : kFiles) Put(name, "old " + name);
  }
  ~FolderMergeDeathTest() override { before_rename = nullptr; }

  absl::Status Replace(std::function<bool()> hook) {
    before_rename = std::move(hook);
    const auto folder = Must(OutputFolder::Create(Path("")));
    for (const std::string name : kFiles) {
      Must(AddFile(*folder, name, [&](ByteSink& out) {
        return out.Write(AsBytes("new " + name));
      }));
    }
    return folder->Commit();
  }

  // "old", "new" or both: the files that are in their places.
  Names Generations() const {
    Names found;
    for (const char* name : kFiles) {
      if (std::filesystem::exists(Path(name)))
        found.insert(Get(name).substr(0, 3));
    }
    return found;
  }

  void ExpectMarkedUnmixedAndNothingLost() {
    EXPECT_TRUE(Refused(CheckFolderIsFinished(Path("")), {"unfinished"}));
    EXPECT_LE(Generations().size(), 1);
    Names contents;
    for (const std::string& name : Listing()) {
      if (std::filesystem::is_regular_file(Path(name)))
        contents.insert(Get(name));
    }
    for (const std::string name : kFiles) {
      EXPECT_TRUE(contents.contains("old " + name) &&
                  contents.contains("new " + name))
          << name;
    }
  }
};

TEST_P(FolderMergeDeathTest, AKillLeavesANoteThatTheSameJobRemoves) {
  int renames = 0;
  const auto kill = [&] {
    return renames++ < GetParam() || std::raise(SIGKILL) != 0;
  };
  EXPECT_EXIT(Replace(kill).IgnoreError(), testing::KilledBySignal(SIGKILL),
              "");
  ExpectMarkedUnmixedAndNothingLost();

  Must(Replace(nullptr));
  Must(CheckFolderIsFinished(Path("")));
  EXPECT_EQ(Generations(), Names{"new"});
}

TEST_P(FolderMergeDeathTest, AFailureIsUndone) {
  int renames = 0;
  EXPECT_FALSE(Replace([&] { return renames++ != GetParam(); }).ok());
  EXPECT_EQ(Listing(), (Names{"a", "b", "sub", "sub/c"}));
  EXPECT_EQ(Generations(), Names{"old"});
}

TEST_P(FolderMergeDeathTest, AFailureThatCannotBeUndoneIsLikeAKill) {
  int renames = 0;
  EXPECT_FALSE(
      Replace([&] { return renames++ < std::max(GetParam(), 1); }).ok());
  ExpectMarkedUnmixedAndNothingLost();
}

INSTANTIATE_TEST_SUITE_P(, FolderMergeDeathTest, testing::Range(0, 6));

}  // namespace
}  // namespace tensorwell
