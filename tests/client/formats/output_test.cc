#include "client/io/output.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/client/formats/formats_testing.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

constexpr absl::StatusCode kCannotWrite = absl::StatusCode::kAborted;

std::unique_ptr<OutputFile> Holding(
    const std::string& bytes,
    absl::StatusOr<std::unique_ptr<OutputFile>> made) {
  std::unique_ptr<OutputFile> file = Must(std::move(made));
  Must(file->Write(AsBytes(bytes)));
  return file;
}

using Output = FolderTest;
using OutputDeathTest = FolderTest;

TEST_F(Output, AFileTakesItsNameAtCommit) {
  const auto file = Holding("new", OutputFile::Create(Path("a")));
  EXPECT_FALSE(fs::exists(Path("a")));
  Must(file->Commit());
  EXPECT_EQ(Get("a"), "new");
  EXPECT_EQ(Listing(), Names{"a"});
}

TEST_F(Output, WithoutCommitNothingChanges) {
  Put("a", "old");
  Holding("new", OutputFile::Create(Path("a")));
  for (const char* name : {"", "x/y"}) {
    const auto folder = Must(OutputFolder::Create(Path(name)));
    Must(Holding("new", folder->CreateFile("a"))->Commit());
  }
  EXPECT_EQ(Get("a"), "old");
  EXPECT_EQ(Listing(), Names{"a"});
}

TEST_F(Output, FollowsALinkToAFileThatIsYetToBeMade) {
  fs::create_symlink("a", Path("link"));
  Must(Holding("new", OutputFile::Create(Path("link")))->Commit());
  EXPECT_EQ(Get("a"), "new");
  fs::create_symlink("loop", Path("loop"));
  EXPECT_FALSE(OutputFile::Create(Path("loop")).ok());
}

TEST_F(Output, FollowsLinksAnywhereInThePathOfAFolderThatIsYetToBeMade) {
  fs::create_symlink("second/", Path("first"));
  fs::create_symlink(Path("x/y"), Path("second"));
  for (const char* name : {"first/sub/deeper", "first/"}) {
    fs::remove_all(Path("x"));
    const auto folder = Must(OutputFolder::Create(Path(name)));
    Must(Holding("new", folder->CreateFile("a"))->Commit());
    Must(folder->Commit());
    EXPECT_EQ(Get(std::string(name) + "/a"), "new");
    EXPECT_TRUE(fs::is_symlink(Path("first")) && fs::is_directory(Path("x/y")));
  }
}

TEST_F(Output, MayReplaceItsInputThroughALinkAndKeepsItsPermissions) {
  Put("a", "old");
  chmod(Path("a").c_str(), 0660);
  fs::create_symlink("a", Path("link"));
  const SharedSource input = Must(OpenFile(Path("link")));
  const auto file = Holding("not ", OutputFile::Create(Path("link")));
  Must(CopyBytes(*input, *file));
  Must(file->Commit());
  EXPECT_EQ(Get("a"), "not old");
  EXPECT_TRUE(fs::is_symlink(Path("link")));
  EXPECT_EQ(fs::status(Path("a")).permissions(), fs::perms{0660});
}

TEST_F(Output, DevicesAndPipesAreWrittenDirectly) {
  Must(Holding("x", OutputFile::Create("/dev/null"))->Commit());
  EXPECT_TRUE(fs::is_character_file("/dev/null"));

  ASSERT_EQ(mkfifo(Path("pipe").c_str(), 0600), 0);
  const TensorInfo info = {"", v1::INT8, {2}};
  const std::string expected = Encode(Format::kNpz, info, "ab");
  const std::jthread writer([&] {
    Must(SaveTensor(Path("pipe"), Format::kNpz, info,
                    [](ByteSink& out) { return out.Write(AsBytes("ab")); }));
  });
  EXPECT_EQ(Get("pipe"), expected);
  EXPECT_TRUE(fs::is_fifo(Path("pipe")));
}

TEST_F(Output, FailuresNameThePathAndAreNotBadInput) {
  Put("file", "");
  EXPECT_TRUE(Refused(OutputFile::Create(Path("no/a")).status(),
                      {"no/a", "No such"}, kCannotWrite));
  EXPECT_TRUE(Refused(OutputFile::Create(Path("")).status(), {"directory"},
                      kCannotWrite));
  EXPECT_TRUE(Refused(OutputFolder::Create(Path("file/a")).status(),
                      {"Not a directory"}, kCannotWrite));
}

TEST_F(Output, AFolderTakesItsNameAtCommit) {
  auto folder = Must(OutputFolder::Create(Path("x/y/")));
  Must(Holding("new", folder->CreateFile("z/a"))->Commit());
  EXPECT_FALSE(fs::exists(Path("x")));
  Must(folder->Commit());
  folder.reset();
  EXPECT_EQ(Listing(), (Names{"x", "x/y", "x/y/z", "x/y/z/a"}));
}

TEST_F(Output, AnExistingFolderKeepsItsOtherFiles) {
  Put("out/sub/a", "old");
  Put("out/sub/b", "kept");
  auto folder = Must(OutputFolder::Create(Path("out")));
  Must(Holding("new", folder->CreateFile("sub/a"))->Commit());
  Must(folder->Commit());
  folder.reset();
  EXPECT_EQ(Get("out/sub/a") + Get("out/sub/b"), "newkept");
  EXPECT_EQ(Listing().size(), 4);
}

TEST_F(Output, NothingIsWrittenOutsideAFolder) {
  Put("out/a", "old");
  Put("elsewhere/b", "old");
  fs::create_directory_symlink("../elsewhere", Path("out/link"));
  const auto folder = Must(OutputFolder::Create(Path("out")));
  for (const std::string& path : {Path("b"), std::string("x/../../b")}) {
    EXPECT_TRUE(Refused(folder->CreateFile(path).status(), {"inside"}));
  }
  Must(Holding("new", folder->CreateFile("a"))->Commit());
  EXPECT_TRUE(Refused(folder->CreateFile("./a").status(), {"twice"}));
  Must(Holding("new", folder->CreateFile("link/b"))->Commit());
  EXPECT_TRUE(Refused(folder->Commit(), {"link"}, kCannotWrite));
  EXPECT_EQ(Get("out/a") + Get("elsewhere/b"), "oldold");
}

TEST_F(OutputDeathTest, ADiskThatFillsLeavesTheOldFile) {
  Put("a", "old");
  const auto overfill = [&](Format format) {
    RemoveUnfinishedOutputsOnSignal();
    const rlimit limit = {50000, 50000};
    setrlimit(RLIMIT_FSIZE, &limit);
    const std::string elements(100000, 'x');
    const absl::Status status =
        SaveTensor(Path("a"), format, {"", v1::INT8, {100000}},
                   [&](ByteSink& out) { return out.Write(AsBytes(elements)); });
    _exit(Refused(status, {"cannot write"}, kCannotWrite) ? 0 : 1);
  };
  for (const Format format : {Format::kNpy, Format::kNpz, Format::kCsv}) {
    EXPECT_EXIT(overfill(format), testing::ExitedWithCode(0), "");
    EXPECT_EQ(Get("a"), "old");
    EXPECT_EQ(Listing(), Names{"a"});
  }
}

TEST_F(OutputDeathTest, ASignalRemovesWhatIsUnfinished) {
  const auto interrupt = [&](int number) {
    std::signal(number, SIG_DFL);
    RemoveUnfinishedOutputsOnSignal();
    const auto file = Holding("new", OutputFile::Create(Path("a")));
    const auto folder = Must(OutputFolder::Create(Path("out")));
    Must(Holding("new", folder->CreateFile("b"))->Commit());
    std::raise(number);
    Must(file->Commit());
  };
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    EXPECT_EXIT(interrupt(number), testing::KilledBySignal(number), "");
    EXPECT_EQ(Listing(), Names{});
  }
}

}  // namespace
}  // namespace tensorwell
