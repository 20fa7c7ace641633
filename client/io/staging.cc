#include "client/io/staging.h"

#include <ftw.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "absl/strings/str_format.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

struct Registry {
  std::mutex mutex;
  std::set<fs::path> paths;
};

// Never destroyed: a signal can arrive while the process exits.
Registry& TheRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

sem_t signal_arrived;
std::atomic<int> arrived_signal = 0;

// A handler may do next to nothing, so it wakes a thread that does the rest.
void NoteSignal(int number) {
  arrived_signal = number;
  sem_post(&signal_arrived);
}

// Unlike fs::remove_all, it does not throw if memory is short.
void RemoveTree(const fs::path& path) {
  if (unlink(path.c_str()) == 0) return;
  const auto remove = [](const char* entry, const struct stat*, int, FTW*) {
    std::remove(entry);
    return 0;
  };
  nftw(path.c_str(), remove, /*descriptors=*/8, FTW_DEPTH | FTW_PHYS);
}

[[noreturn]] void RemoveAllAndDie() {
  Staging::RemoveAllForExit();
  std::signal(arrived_signal, SIG_DFL);
  std::raise(arrived_signal);
  // Reached in process 1 of a container, which such signals do not end.
  std::_Exit(128 + arrived_signal);
}

}  // namespace

void Staging::RemoveAllForExit() {
  TheRegistry().mutex.lock();
  for (const fs::path& path : TheRegistry().paths) RemoveTree(path);
}

void Staging::DieIfSignalled() {
  if (arrived_signal != 0) RemoveAllAndDie();
}

Staging::Staging(const fs::path& folder) {
  std::random_device random;
  path_ = folder / absl::StrFormat(".tensorwell-%08x%08x", random(), random());
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().paths.insert(path_);
}

Staging::~Staging() {
  const std::lock_guard lock(TheRegistry().mutex);
  if (TheRegistry().paths.erase(path_) > 0) RemoveTree(path_);
}

void Staging::Keep() {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().paths.erase(path_);
}

void Staging::RemoveOnSignal() {
  sem_init(&signal_arrived, 0, 0);
  std::thread([] {
    while (true) {
      sem_wait(&signal_arrived);
      DieIfSignalled();
    }
  }).detach();
  std::atexit(DieIfSignalled);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // What the parent ignores, as nohup does, stays ignored.
    if (std::signal(number, NoteSignal) == SIG_IGN)
      std::signal(number, SIG_IGN);
  }
  // Past `ulimit -f`, a write then fails as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

absl::Status Staging::Uninterrupted(absl::FunctionRef<absl::Status()> change) {
  DieIfSignalled();
  const std::lock_guard lock(TheRegistry().mutex);
  return change();
}

}  // namespace tensorwell
