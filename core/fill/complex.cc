#include "core/fill/complex.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/status.h"
#include "core/fill/block_filler.h"

namespace tensorwell {
namespace {

class PairsOfReals final : public BlockFiller {
 public:
  PairsOfReals(FillerPtr reals, const DTypeInfo& type)
      : BlockFiller(type.size), reals_(std::move(reals)) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<Run> doubled;
    std::ranges::transform(block.runs, doubled.data(), [](Run run) {
      return Run{2 * run.first, 2 * run.count};
    });
    reals_->Fill(doubled.first(block.runs.size()), out);
  }

  FillerPtr reals_;
};

// Part is an integer with the size of a part.
template <typename Part>
class RealOnly final : public BlockFiller {
 public:
  explicit RealOnly(FillerPtr reals)
      : BlockFiller(2 * sizeof(Part)), reals_(std::move(reals)) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    alignas(64) std::byte reals[kBlockSize * sizeof(Part)];
    reals_->Fill(block.runs, reals);
    std::memset(out, 0, block.size * 2 * sizeof(Part));
    for (size_t at = 0; at < block.size * sizeof(Part); at += sizeof(Part)) {
      std::memcpy(out + 2 * at, reals + at, sizeof(Part));
    }
  }

  FillerPtr reals_;
};

absl::StatusOr<FillerPtr> CompileInPartDType(StrategyCompiler compile,
                                             const FillContext& context) {
  const DTypeInfo& type = context.type();
  context.compiled.type = &PartOf(type);
  absl::StatusOr<FillerPtr> reals = compile(context);
  context.compiled.type = &type;
  return reals;
}

}  // namespace

absl::StatusOr<FillerPtr> CompilePairsOfReals(StrategyCompiler compile,
                                              const FillContext& context) {
  TW_ASSIGN_OR_RETURN(FillerPtr reals, CompileInPartDType(compile, context));
  context.compiled.cost.per_element *= 2;
  return std::make_shared<PairsOfReals>(std::move(reals), context.type());
}

absl::StatusOr<FillerPtr> CompileRealOnly(StrategyCompiler compile,
                                          const FillContext& context) {
  TW_ASSIGN_OR_RETURN(FillerPtr reals, CompileInPartDType(compile, context));
  if (PartOf(context.type()).size == sizeof(uint32_t)) {
    return std::make_shared<RealOnly<uint32_t>>(std::move(reals));
  }
  return std::make_shared<RealOnly<uint64_t>>(std::move(reals));
}

absl::Status CheckPartsHaveIndices(const CompiledSpec& compiled) {
  if (compiled.elements <= INT64_MAX / compiled.type->parts()) {
    return absl::OkStatus();
  }
  return Invalid("shape ", FormatShape(compiled.shape),
                 " has too many elements: a ", compiled.type->name,
                 " tensor has fewer than 2^62");
}

}  // namespace tensorwell
