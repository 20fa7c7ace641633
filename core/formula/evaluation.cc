#include "core/formula/evaluation.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "core/base/float_environment.h"

namespace tensorwell::formula {
namespace {

// Hands out the tiles in order, each once what it reads is complete. A shared
// value lives from its first writer to its last reader.
class TileQueue {
 public:
  TileQueue(const Program& program, const Tiling& tiling)
      : program_(program),
        tiling_(tiling),
        left_(tiling.shared),
        values_(tiling.shared.size()) {}

  // Null at the end.
  const Tile* Take() {
    std::unique_lock lock(mutex_);
    changed_.wait(
        lock, [this] { return IsOver() || CanStart(tiling_.tiles[next_]); });
    if (IsOver()) return nullptr;
    const Tile& tile = tiling_.tiles[next_++];
    ++running_;
    if (Opens(tile)) {
      const SharedValue& shared = tiling_.shared[tile.into];
      values_[tile.into] =
          Value::New(shared.box, program_[shared.place]->rounded);
      held_bytes_ += shared.bytes;
    }
    return &tile;
  }

  // For a tile that is taken: one that it reads, or is a part of.
  const Value& value(int number) const { return values_[number]; }

  void Finish(const Tile& tile) {
    const std::scoped_lock lock(mutex_);
    --running_;
    if (tile.into != kNotShared) CountDown(tile.into, &SharedValue::writers);
    for (const int number : tile.reads)
      CountDown(number, &SharedValue::readers);
    changed_.notify_all();
  }

  void Stop() {
    const std::scoped_lock lock(mutex_);
    next_ = tiling_.tiles.size();
    changed_.notify_all();
  }

 private:
  bool IsOver() const { return next_ == tiling_.tiles.size(); }

  bool Opens(const Tile& tile) const {
    return tile.into != kNotShared && values_[tile.into].memory == nullptr;
  }

  bool CanStart(const Tile& tile) const {
    if (running_ > 0 && Opens(tile) &&
        held_bytes_ + left_[tile.into].bytes > tiling_.SharedBudget()) {
      return false;
    }
    return std::ranges::all_of(
        tile.reads, [this](int number) { return left_[number].writers == 0; });
  }

  void CountDown(int number, int SharedValue::*count) {
    SharedValue& left = left_[number];
    --(left.*count);
    if (left.writers > 0 || left.readers > 0) return;
    values_[number].memory.reset();
    held_bytes_ -= left.bytes;
  }

  const Program& program_;
  const Tiling& tiling_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable changed_;
  std::vector<SharedValue> left_;  // With the tiles that have yet to finish.
  std::vector<Value> values_;
  size_t next_ = 0;
  int running_ = 0;
  double held_bytes_ = 0;
};

Value EvaluateTile(const Program& program, const Tiling& tiling,
                   const Tile& tile, const TileQueue& queue,
                   Workspace& workspace) {
  const auto place_of = [&](int number) { return tiling.shared[number].place; };
  const std::vector<Demand> demands =
      DemandsOf(program, tile.place, tile.box, [&](int place, const Box&) {
        const auto read =
            std::ranges::lower_bound(tile.reads, place, {}, place_of);
        return read != tile.reads.end() && place_of(*read) == place
                   ? *read
                   : kNotShared;
      });
  const auto position_of = [&](int place) {
    return std::ranges::lower_bound(demands, place, {}, &Demand::place) -
           demands.begin();
  };
  std::vector<Value> values;
  values.reserve(demands.size());
  for (const Demand& demand : demands) {
    if (demand.shared != kNotShared) {
      values.push_back(queue.value(demand.shared));
      continue;
    }
    workspace.Poll();
    const Primitive& primitive = *program[demand.place];
    std::vector<Value> operands(primitive.operands.size());
    for (int k = 0; k < std::ssize(operands); ++k) {
      if (const std::optional<Box> needed = primitive.Needs(demand.box, k)) {
        operands[k] = values[position_of(primitive.operands[k])].Part(*needed);
      }
    }
    values.push_back(primitive.Evaluate(demand.box, operands, workspace));
    for (const int operand : primitive.operands) {
      const auto position = position_of(operand);
      if (demands[position].last_user == demand.place)
        values[position].memory.reset();
    }
  }
  return values.back().Part(tile.box);
}

}  // namespace

void Evaluate(const Program& program, const Tiling& tiling, int threads,
              const CompileOptions& options, TileConsumer consume) {
  TileQueue queue(program, tiling);
  options.team.Run(threads, [&] {
    const DefaultFloatEnvironment environment;
    Workspace workspace(options.cancelled);
    try {
      while (const Tile* tile = queue.Take()) {
        {
          const Value value =
              EvaluateTile(program, tiling, *tile, queue, workspace);
          if (tile->into != kNotShared) {
            queue.value(tile->into).Part(tile->box).CopyFrom(value);
          } else if (!consume(*tile, value, workspace)) {
            queue.Stop();
          }
        }
        queue.Finish(*tile);
      }
    } catch (...) {
      queue.Stop();  // The others may be waiting for this tile.
      throw;
    }
  });
}

}  // namespace tensorwell::formula
