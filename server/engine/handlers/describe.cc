// Describe and StreamDescribe: one pass over the slice for the digest and the
// statistics, and a second for the histogram, whose bins depend on the
// extremes.
#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/digest/sha256.h"
#include "core/stats/histogram.h"
#include "core/stats/moments.h"
#include "core/tensor/operand_field.h"
#include "server/engine/handlers/handlers.h"
#include "server/engine/handlers/messages.h"
#include "server/engine/handlers/slice_reader.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell::server {
namespace {

// Clears the lists and texts of `message`, at any depth, that are longer than a
// shape can be, with a note for each.
void LeaveOutLongFields(google::protobuf::Message& message,
                        std::set<std::string>& notes) {
  using google::protobuf::FieldDescriptor;
  const auto* reflection = message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool is_long =
        field->is_repeated()
            ? reflection->FieldSize(message, field) > kMaxRank
            : field->cpp_type() == FieldDescriptor::CPPTYPE_STRING &&
                  reflection->GetString(message, field).size() > 1024;
    if (is_long) {
      reflection->ClearField(&message, field);
      notes.insert(absl::StrCat(
          "the spec is shown without ", message.GetDescriptor()->name(), ".",
          field->name(), ", which is too long for a response"));
    } else if (field->message_type() != nullptr && !field->is_repeated()) {
      LeaveOutLongFields(*reflection->MutableMessage(&message, field), notes);
    } else if (field->message_type() != nullptr) {
      for (int k = 0; k < reflection->FieldSize(message, field); ++k) {
        LeaveOutLongFields(
            *reflection->MutableRepeatedMessage(&message, field, k), notes);
      }
    }
  }
}

v1::DescribeResponse Resolve(const SliceReader& slice) {
  const CompiledSpec& spec = slice.spec();
  const Selection& selection = slice.selection();
  v1::DescribeResponse response;
  response.set_summary(spec.Summary());
  for (const std::string& note : spec.notes) response.add_notes(note);
  v1::TensorSpec shown = spec.resolved;
  // The rest of the response, a histogram included, takes far less than this.
  constexpr size_t kMaxSpecBytes = kMaxPayloadBytes - (128 << 10);
  std::set<std::string> left_out;
  if (shown.ByteSizeLong() > kMaxSpecBytes) LeaveOutLongFields(shown, left_out);
  if (shown.ByteSizeLong() > kMaxSpecBytes) {
    MutableStrategyParams(shown)->Clear();
    left_out = {
        "the spec is shown without its operands, which are too many for a "
        "response"};
  }
  for (const std::string& note : left_out) response.add_notes(note);
  *response.mutable_spec() = shown;  // A copy, which frees what was cleared.
  response.mutable_shape()->Add(selection.shape().begin(),
                                selection.shape().end());
  response.set_elements(selection.size());
  const absl::int128 bytes = absl::int128{selection.size()} * spec.type->size;
  if (bytes <= UINT64_MAX) response.set_byte_size(absl::Int128Low64(bytes));
  response.set_determinant(spec.determinant);
  return response;
}

class DescribeHandler final : public Handler {
 public:
  DescribeHandler(const Resources& resources, bool streams)
      : resources_(resources), streams_(streams) {}

  absl::StatusOr<Footprint> Accept(Request& bytes) override {
    v1::DescribeRequest request;
    TW_ASSIGN_OR_RETURN(const int64_t parsed_bytes, Parse(bytes, request));
    if (!request.has_spec()) return MissingSpec();
    return AcceptWithSpec(std::move(request), parsed_bytes,
                          [=, this](v1::DescribeRequest& parsed) {
                            return Begin(parsed, parsed_bytes);
                          });
  }

  Step Next() override {
    if (next_ == end_) {
      if (delivered_ < end_ || answered_) return Idle{};
      if (!StartHistogram()) return Answer();
    }
    const Portion portion = slice_->PortionAt(next_, end_);
    next_ += portion.count;
    return Task{portion.lane, [this, portion] {
                  return bin_edges_ ? CountInBins(portion) : Measure(portion);
                }};
  }

  std::string Subject() const override { return response_.summary(); }

 private:
  absl::StatusOr<Footprint> Begin(v1::DescribeRequest& request,
                                  int64_t parsed_bytes) {
    bins_ = request.histogram_bins();
    if (bins_ < 0 || bins_ > Bins::kMost) {
      return Invalid("histogram_bins (", bins_, ") must be from 0 to ",
                     Bins::kMost);
    }
    TW_ASSIGN_OR_RETURN(slice_,
                        SliceReader::Open(std::move(*request.mutable_spec()),
                                          request.slice(), *this, resources_));
    response_ = Resolve(*slice_);
    wants_statistics_ = request.statistics();
    if (request.sha256()) digest_.emplace();

    Footprint footprint = {.held = (kCompiledCopies + 1) * parsed_bytes +
                                   slice_->HeldBytes()};
    if (digest_ || NeedsMoments()) {
      end_ = slice_->selection().size();
      TW_RETURN_IF_ERROR(slice_->CheckRead(0, end_));
      footprint.per_task = slice_->MaxReadBytes(end_) + bins_ * int64_t{8};
    }
    return footprint;
  }

  bool NeedsMoments() const { return wants_statistics_ || bins_ > 0; }
  const DTypeInfo& type() const { return *slice_->spec().type; }

  // Statistics depend on where their blocks start, so blocks start at multiples
  // of their size, wherever portions are cut. Those that lie inside the portion
  // are measured here, and one that it shares with another upon delivery.
  Delivery Measure(const Portion& portion) {
    constexpr int64_t kBlock = Moments::kBlockElements;
    const Buffer elements = slice_->Read(portion);
    if (cancelled()) return nullptr;
    const int64_t head =
        std::min(portion.count, -portion.offset & (kBlock - 1));
    const int64_t whole = (portion.count - head) / kBlock * kBlock;
    const int size = type().size;
    std::vector<Moments> blocks;
    if (NeedsMoments()) {
      blocks = Moments::OfBlocks(elements.get() + head * size, whole, type());
    }
    Magnitudes magnitudes;
    if (bins_ > 0) magnitudes.Add(elements.get(), portion.count, type());
    return [=, this, blocks = std::move(blocks)] {
      const absl::Span<const std::byte> bytes(elements.get(),
                                              portion.count * size);
      if (digest_) digest_->Add(bytes);
      delivered_ += portion.count;
      magnitudes_.Add(magnitudes);
      if (NeedsMoments()) {
        ExtendSplitBlock(bytes.first(head * size),
                         /*ends=*/portion.offset + head == end_);
        moments_.Append(blocks);
        ExtendSplitBlock(bytes.subspan((head + whole) * size),
                         /*ends=*/delivered_ == end_);
      }
      return ReportProgress(portion);
    };
  }

  // Measures the block once it is full, or the slice `ends`.
  void ExtendSplitBlock(absl::Span<const std::byte> bytes, bool ends) {
    split_block_.insert(split_block_.end(), bytes.begin(), bytes.end());
    const int64_t count = std::ssize(split_block_) / type().size;
    if (count < Moments::kBlockElements && !ends) return;
    moments_.Append(Moments::OfBlocks(split_block_.data(), count, type()));
    split_block_.clear();
  }

  bool StartHistogram() {
    if (bins_ == 0 || bin_edges_ || moments_.finite_count() == 0) return false;
    bin_edges_.emplace(moments_.min(), moments_.max(), bins_, type(),
                       magnitudes_);
    counts_.assign(bin_edges_->size(), 0);
    next_ = 0;
    delivered_ = 0;
    return true;
  }

  Delivery CountInBins(const Portion& portion) {
    const Buffer elements = slice_->Read(portion);
    if (cancelled()) return nullptr;
    return [this, portion,
            counts = bin_edges_->Count(elements.get(), portion.count)] {
      for (size_t bin = 0; bin < counts.size(); ++bin) {
        counts_[bin] += counts[bin];
      }
      delivered_ += portion.count;
      return ReportProgress(portion);
    };
  }

  // After `portion` is delivered. A pass reports about a thousand times at
  // most.
  Replies ReportProgress(const Portion& portion) const {
    const int64_t step = std::max<int64_t>(end_ / 1000, 1 << 20);
    if (!streams_ || portion.offset / step == delivered_ / step) return {};
    const auto bytes = [&](int64_t count) {
      return static_cast<double>(count) * type().size;
    };
    v1::DescribeProgress progress;
    progress.set_done_bytes(bytes(bin_edges_ ? end_ : 0) + bytes(delivered_));
    progress.set_total_bytes(bytes(end_) * (bins_ > 0 ? 2 : 1));
    return {{progress.SerializeAsString()}};
  }

  Task Answer() {
    answered_ = true;
    if (digest_) {
      const absl::StatusOr<std::string> hex = digest_->Hex();
      if (!hex.ok()) {
        return {Lane::kInline, [hex] { return hex.status(); }};
      }
      response_.set_sha256(*hex);
    }
    if (wants_statistics_) *response_.mutable_statistics() = moments_.ToProto();
    if (bins_ > 0) {
      *response_.mutable_histogram() =
          bin_edges_ ? bin_edges_->ToProto(counts_) : v1::Histogram();
    }
    if (!streams_) return SendTask(response_);
    v1::DescribeProgress last;
    *last.mutable_answer() = response_;
    return SendTask(last);
  }

  const Resources& resources_;
  const bool streams_;
  std::unique_ptr<const SliceReader> slice_;
  bool wants_statistics_ = false;
  int bins_ = 0;

  // The current pass, in elements.
  int64_t next_ = 0;
  int64_t delivered_ = 0;
  int64_t end_ = 0;

  std::optional<Sha256> digest_;
  Moments moments_;
  Magnitudes magnitudes_;
  std::vector<std::byte> split_block_;  // The start of one that portions share.
  std::optional<Bins> bin_edges_;       // Set for the second pass.
  std::vector<int64_t> counts_;
  v1::DescribeResponse response_;
  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Handler> NewDescribeHandler(const Resources& resources) {
  return std::make_unique<DescribeHandler>(resources, /*streams=*/false);
}

std::unique_ptr<Handler> NewStreamDescribeHandler(const Resources& resources) {
  return std::make_unique<DescribeHandler>(resources, /*streams=*/true);
}

}  // namespace tensorwell::server
