#include "server/engine/call.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/details.h"
#include "core/base/status.h"
#include "server/engine/exceptions.h"
#include "server/engine/machine.h"

namespace tensorwell::server {
namespace {

// Tasks of a call whose client is behind: one on the wire and two to follow.
constexpr size_t kFewTasks = 3;

// Deliveries can take as long as tasks, as hashing does, and workers can keep
// them coming. After this many, the driving thread is set free: it may be one
// of gRPC's, or be due to another call.
constexpr int kMaxDeliveriesInARow = 4;

// The largest reply that goes out together with the status. Nothing counts its
// memory from then on.
constexpr int64_t kMaxClosingReplyBytes = 64 << 10;

// Marks a refusal that is due to other calls.
absl::Status Busy(absl::Status status) {
  return WithDetail(std::move(status), kRetryDetail, "250");
}

// The status as a client gets it. A refusal always has a limit's detail, which
// tells it from gRPC's own. A direct call or a container has no flags, so it
// also names the environment variable that changes the limit.
absl::Status ForClient(const absl::Status& status) {
  if (status.ok()) return status;
  const std::string flag = DetailOf(status, kLimitDetail);
  if (flag.empty() && absl::IsResourceExhausted(status)) {
    return WithDetail(status, kLimitDetail, kFixedLimit);
  }
  if (flag.empty() || flag == kFixedLimit) return status;
  return Reworded(
      status,
      absl::StrCat(status.message(),
                   " (a flag of tensorwell-server; without a server, set ",
                   EnvironmentVariableFor(flag), ")"));
}

Lane LaneToAccept(int64_t request_bytes, const Scheduling& scheduling) {
  constexpr double kSecondsPerByte = 12e-9;  // At worst.
  if (kSecondsPerByte * static_cast<double>(request_bytes) <=
      scheduling.inline_seconds) {
    return Lane::kInline;
  }
  return request_bytes <= 4 << 20 ? Lane::kChunk : Lane::kLong;
}

// Handlers keep blocks of elements on the stack, for each level of a spec.
bool HasStackForHandlers(const Limits& limits) {
  return StackLeft() >= (512 << 10) + limits.max_nesting * (128 << 10);
}

template <typename Work>
auto Unlocked(std::unique_lock<std::mutex>& lock, const Work& work) {
  struct Relock {
    ~Relock() { lock.lock(); }
    std::unique_lock<std::mutex>& lock;
  };
  lock.unlock();
  const Relock relock{lock};
  return work();
}

}  // namespace

Call::Call(Resources& resources, std::unique_ptr<Handler> handler, Wire& wire)
    : resources_(resources),
      wire_(wire),
      admission_(resources.calls),
      memory_(resources.memory),
      handler_(std::move(handler)) {}

// Every event holds a reference: the wire may drop its own upon Close.

void Call::Start() {
  const auto self = shared_from_this();
  Lock lock(mutex_);
  if (!admission_.TryResize(1)) {
    Fail(Guarded([this] {
      return Busy(PastLimit("--max-calls", "the server is at its limit of ",
                            resources_.calls.total(),
                            " calls at once; try again, or "));
    }));
  }
  Drive(lock);
}

void Call::OnRequest(std::unique_ptr<Request> request) {
  const auto self = shared_from_this();
  Lock lock(mutex_);
  request_ = std::move(request);
  input_ = Input::kArrived;
  Drive(lock);
}

void Call::OnEndOfInput() { OnRequest(nullptr); }

void Call::OnWritten(bool ok) {
  const auto self = shared_from_this();
  Lock lock(mutex_);
  writing_ = false;
  last_exchange_ = Clock::now();
  if (!ok)
    Fail(Guarded([] { return absl::CancelledError("the client has gone"); }));
  Drive(lock);
}

void Call::Abort(absl::Status reason) {
  const auto self = shared_from_this();
  Lock lock(mutex_);
  Fail(std::move(reason));
  Drive(lock);
}

std::optional<Call::Clock::time_point> Call::StalledSince() const {
  const Lock lock(mutex_);
  if (writing_ || finished_ || (input_ == Input::kReading && slots_.empty())) {
    return last_exchange_;
  }
  return std::nullopt;
}

std::string Call::Subject() const {
  const Lock lock(mutex_);
  return input_ == Input::kAccepting ? "" : handler_->Subject();
}

void Call::Fail(absl::Status status) {
  if (status.ok() || !status_.ok() || finished_) return;
  status_ = std::move(status);
  handler_->Cancel();
}

void Call::Drive(Lock& lock, bool on_worker) {
  if (driving_ || finished_) return;
  driving_ = true;
  try {
    const bool has_stack = on_worker || HasStackForHandlers(resources_.limits);
    if (!(has_stack && TakeSteps(lock)) && HandOver(lock)) return;
  } catch (...) {
    Fail(StatusOfException());
  }
  const bool complete = idle_ && slots_.empty();
  if (!finished_ && !writing_ && (complete || !status_.ok())) {
    Finish(lock, std::nullopt);
  }
  driving_ = false;
}

bool Call::TakeSteps(Lock& lock) {
  // Workers get their tasks before this thread spends time on anything else.
  for (int deliveries = 0; status_.ok() && !finished_;) {
    RetireSentSlots();
    if (AdvanceInput(lock) || StartTask(lock) || Send(lock)) continue;
    if (deliveries++ == kMaxDeliveriesInARow) return false;
    if (!Deliver(lock)) break;
  }
  return true;
}

// Until that job runs, the call counts as being driven.
bool Call::HandOver(Lock& lock) {
  return status_.ok() &&
         Submit(Lane::kChunk, lock, [self = shared_from_this()] {
           Lock later(self->mutex_);
           self->driving_ = false;
           self->Drive(later, /*on_worker=*/true);
         });
}

bool Call::AdvanceInput(Lock& lock) {
  if (input_ == Input::kWanted) {
    input_ = Input::kReading;
    last_exchange_ = Clock::now();
    Unlocked(lock, [this] { wire_.Read(); });
    return true;
  }
  if (input_ != Input::kArrived) return false;
  if (request_ == nullptr) {
    input_ = Input::kAccepted;
    Fail(handler_->EndInput());
    return true;
  }
  const int64_t size = request_->size();
  if (size > resources_.limits.max_request_bytes) {
    Fail(PastLimit("--max-request-bytes", "the request has ", size,
                   " bytes, past the limit of ",
                   resources_.limits.max_request_bytes,
                   "; send it in pieces, or "));
  } else {
    Fail(ReserveRequired(BytesFor(slots_.size()) + size));
  }
  if (!status_.ok()) return true;
  input_ = Input::kAccepting;
  if (const Lane lane = LaneToAccept(size, resources_.scheduling);
      lane == Lane::kInline) {
    Unlocked(lock, [this] { Accept(); });
  } else if (!Submit(lane, lock,
                     [self = shared_from_this()] { self->Accept(); })) {
    input_ = Input::kAccepted;
  }
  return true;
}

void Call::Accept() {
  EndAccepting(Guarded([this] { return handler_->Accept(*request_); }));
}

void Call::EndAccepting(absl::StatusOr<Footprint> footprint) {
  Lock lock(mutex_);
  request_.reset();
  if (footprint.ok() && footprint->rest) {
    Fail(ReserveRequired(footprint->held));
    if (status_.ok() &&
        Submit(Lane::kLong, lock,
               [self = shared_from_this(), rest = std::move(footprint->rest)] {
                 self->EndAccepting(Guarded(rest));
               })) {
      return;
    }
  }
  input_ = Input::kAccepted;
  Fail(footprint.status());
  if (status_.ok()) {
    footprint_ = *footprint;
    Fail(ReserveRequired(BytesFor(slots_.size())));
  }
  Drive(lock);
}

bool Call::StartTask(Lock& lock) {
  if (input_ != Input::kAccepted || idle_) return false;
  const bool client_is_behind = writing_ || delivered_ > 0;
  const size_t window = client_is_behind ? kFewTasks : resources_.threads + 2;
  if (slots_.size() >= window) return false;
  // One task was reserved for. More must leave room to admit other calls.
  if (!memory_.TryResize(BytesFor(slots_.size() + 1),
                         resources_.memory.total() / 4)) {
    return false;
  }
  Step step = handler_->Next();
  if (Task* task = std::get_if<Task>(&step)) {
    Slot& slot = slots_.emplace_back();
    if (const Lane lane = task->lane; lane == Lane::kInline) {
      Unlocked(lock, [&] { Compute(*task, slot); });
    } else {
      Submit(lane, lock,
             [self = shared_from_this(), task = std::move(*task),
              &slot]() mutable { self->Compute(task, slot); });
    }
    return true;
  }
  memory_.TryResize(BytesFor(slots_.size()));
  if (std::holds_alternative<NeedsInput>(step)) {
    input_ = Input::kWanted;
  } else {
    idle_ = true;
  }
  return true;
}

void Call::Compute(Task& task, Slot& slot) {
  absl::StatusOr<Delivery> delivery = Guarded(task.compute);
  Lock lock(mutex_);
  if (task.if_too_long && absl::IsDeadlineExceeded(delivery.status()) &&
      Submit(Lane::kLong, lock,
             [self = shared_from_this(),
              again = Task{Lane::kLong, std::move(task.if_too_long)},
              &slot]() mutable { self->Compute(again, slot); })) {
    return;
  }
  slot.delivery = std::move(delivery);
  Drive(lock);
}

bool Call::Deliver(Lock& lock) {
  if (delivered_ == slots_.size()) return false;
  Slot& slot = *std::next(slots_.begin(), static_cast<ptrdiff_t>(delivered_));
  if (!slot.delivery) return false;
  absl::StatusOr<Replies> replies =
      Unlocked(lock, [&slot]() -> absl::StatusOr<Replies> {
        TW_RETURN_IF_ERROR(slot.delivery->status());
        if (**slot.delivery == nullptr) return Replies{};
        // Whatever it holds is freed now, not when its replies are sent.
        return Guarded(std::exchange(**slot.delivery, nullptr));
      });
  Fail(replies.status());
  if (replies.ok()) slot.replies = *std::move(replies);
  ++delivered_;
  idle_ = false;
  return true;
}

bool Call::Send(Lock& lock) {
  if (writing_ || delivered_ == 0) return false;
  Slot& slot = slots_.front();
  Reply reply = std::move(slot.replies[slot.sent++]);
  if (idle_ && slots_.size() == 1 && slot.sent == slot.replies.size() &&
      reply.size() <= kMaxClosingReplyBytes) {
    Finish(lock, std::move(reply));
    return true;
  }
  writing_ = true;
  last_exchange_ = Clock::now();
  try {
    Unlocked(lock, [&] { wire_.Write(std::move(reply)); });
  } catch (...) {
    writing_ = false;
    throw;
  }
  return true;
}

void Call::RetireSentSlots() {
  while (!writing_ && delivered_ > 0 &&
         slots_.front().sent == slots_.front().replies.size()) {
    slots_.pop_front();
    --delivered_;
    // A request that is being accepted has a part of the share too.
    if (input_ != Input::kAccepting) memory_.TryResize(BytesFor(slots_.size()));
  }
}

// The client may call again as soon as it has the status, so the shares go back
// first. After a failure, tasks that are still running keep the memory.
void Call::Finish(Lock& lock, std::optional<Reply> last) {
  finished_ = true;
  last_exchange_ = Clock::now();
  admission_.Release();
  if (delivered_ == slots_.size() && input_ != Input::kAccepting) {
    memory_.Release();
  }
  const absl::Status status = Guarded([this] { return ForClient(status_); });
  Unlocked(lock, [&] {
    if (!status.ok() && chunk_queue_ != nullptr) {
      resources_.workers().chunk_pool.Withdraw(chunk_queue_);
      resources_.workers().long_pool.Withdraw(long_queue_);
    }
    wire_.Close(status, std::move(last));
  });
}

template <typename Job>
bool Call::Submit(Lane lane, Lock& lock, Job job) {
  const auto submit = [&] {
    Workers& workers = resources_.workers();
    if (chunk_queue_ == nullptr) {
      long_queue_ = std::make_shared<WorkerPool::Queue>();
      chunk_queue_ = std::make_shared<WorkerPool::Queue>();
    }
    if (lane == Lane::kLong) {
      workers.long_pool.Submit(long_queue_, std::move(job));
    } else {
      workers.chunk_pool.Submit(chunk_queue_, std::move(job));
    }
    return absl::OkStatus();
  };
  const absl::Status status = Unlocked(lock, [&] { return Guarded(submit); });
  Fail(status);
  return status.ok();
}

absl::Status Call::ReserveRequired(int64_t bytes) try {
  if (memory_.TryResize(bytes)) return absl::OkStatus();
  const int64_t total = resources_.memory.total();
  if (bytes > total) {
    return PastLimit("--max-memory-bytes", "the call needs ", bytes,
                     " bytes of memory, past the limit of ", total, "; ");
  }
  return Busy(
      PastLimit("--max-memory-bytes", "the call needs ", bytes,
                " bytes of memory, and other calls hold too much of the ",
                total, "; try again, or "));
} catch (...) {
  return StatusOfException();
}

int64_t Call::BytesFor(size_t tasks) const {
  return footprint_.held +
         footprint_.per_task * static_cast<int64_t>(std::max<size_t>(tasks, 1));
}

}  // namespace tensorwell::server
