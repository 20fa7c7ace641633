#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <latch>
#include <memory>
#include <string>

#include "server/engine/budget.h"
#include "server/engine/buffer_pool.h"
#include "server/engine/worker_pool.h"

namespace tensorwell::server {
namespace {

using QueuePtr = std::shared_ptr<WorkerPool::Queue>;

QueuePtr NewQueue() { return std::make_shared<WorkerPool::Queue>(); }

// One worker, held back until the jobs are in line. Each job writes a letter.
class TurnsTest : public testing::Test {
 protected:
  TurnsTest() {
    pool_.Submit(NewQueue(), [this] {
      held_.count_down();
      released_.wait();
    });
    held_.wait();
  }

  void Add(const QueuePtr& queue, char letter, int jobs) {
    while (jobs-- > 0)
      pool_.Submit(queue, [this, letter] { order_ += letter; });
  }

  std::string OrderOfTurns() {
    released_.count_down();
    pool_.Join();
    return order_;
  }

  std::latch held_{1};
  std::latch released_{1};
  std::string order_;
  WorkerPool pool_{1};
};

TEST_F(TurnsTest, QueuesTakeTurns) {
  Add(NewQueue(), 'a', 5);
  Add(NewQueue(), 'b', 5);
  Add(NewQueue(), 'c', 1);
  EXPECT_EQ(pool_.waiting_jobs(), 11);
  EXPECT_EQ(OrderOfTurns(), "abcaabababb");
}

TEST_F(TurnsTest, ANewcomerGoesAheadOfRegularsButCannotStarveThem) {
  const QueuePtr bulk = NewQueue();
  Add(bulk, 'a', 3);
  pool_.Submit(bulk, [this] {
    for (int i = 0; i < 4; ++i) Add(NewQueue(), 's', 1);
  });
  Add(bulk, 'a', 3);
  EXPECT_EQ(OrderOfTurns(), "aaasasasas");
}

TEST_F(TurnsTest, WithdrawnJobsAreDestroyedWithoutRunning) {
  const QueuePtr queue = NewQueue();
  const auto held = std::make_shared<int>();
  pool_.Submit(queue, [this, held] { order_ += 'x'; });
  Add(NewQueue(), 'a', 1);
  pool_.Withdraw(queue);
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_EQ(OrderOfTurns(), "a");
}

TEST(WorkerNicenessTest, IsForTheWorkersAlone) {
  const auto own_value = [] { return getpriority(PRIO_PROCESS, 0); };
  const int before = own_value();
  int of_worker = before;
  WorkerPool pool(1, /*niceness=*/2);
  pool.Submit(std::make_shared<WorkerPool::Queue>(),
              [&] { of_worker = own_value(); });
  pool.Join();
  EXPECT_EQ(of_worker, std::min(before + 2, 19));
  EXPECT_EQ(own_value(), before);
}

TEST(WorkerPoolTest, OneQueueCanUseEveryThread) {
  std::latch all_running(4);
  WorkerPool pool(4);
  const QueuePtr queue = NewQueue();
  for (int i = 0; i < 4; ++i) {
    pool.Submit(queue, [&] { all_running.arrive_and_wait(); });
  }
  pool.Join();
  EXPECT_TRUE(all_running.try_wait());
}

TEST(BudgetTest, SharesNeverPassTheTotal) {
  Budget budget(100);
  Budget::Share first(budget);
  EXPECT_TRUE(first.TryResize(60));
  {
    Budget::Share second(budget);
    EXPECT_FALSE(second.TryResize(41));
    EXPECT_FALSE(second.TryResize(40, /*spare=*/1));
    EXPECT_TRUE(second.TryResize(40));
    EXPECT_TRUE(second.TryResize(30, /*spare=*/100));
    EXPECT_EQ(budget.used(), 90);
  }
  EXPECT_EQ(budget.used(), 60);
}

TEST(BufferPoolTest, ReusesBuffersWhichMayOutliveIt) {
  Buffer kept;
  {
    const BufferPool pool(2);
    const std::byte* first = pool.Get(kChunkBytes).get();
    kept = pool.Get(kChunkBytes - 1);
    EXPECT_EQ(kept.get(), first);
    EXPECT_NE(pool.Get(kChunkBytes).get(), first);
  }
  kept.get()[kChunkBytes - 2] = std::byte{1};
}

}  // namespace
}  // namespace tensorwell::server
