// What the usual names of a model's inputs say of them.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_INPUT_NAMES_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_INPUT_NAMES_H_

#include <initializer_list>

#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"

namespace tensorwell::onnx_graph {

// "attentionMask_0" has the words "attention" and "mask".
bool HasWord(absl::string_view name,
             std::initializer_list<absl::string_view> wanted);

enum class InputKind {
  kOther,
  kTokens,       // input_ids, inputs_embeds
  kPast,         // past_key_values.0.key, key_cache_0
  kCacheSwitch,  // use_cache_branch
  kPositions,    // position_ids, cache_position
  kMask,         // attention_mask
  kPaddingMask,  // src_key_padding_mask
  kPastLength,   // past_sequence_length
  kTotalLength,  // total_sequence_length
  kLengths,      // src_lengths, x_lens
  kOffsets,      // offsets
  kQuantity,     // orig_im_size, sample_rate, max_length
};

// Goes by the words of the name, and by the dtype and the rank.
InputKind KindOfInput(const TensorInfo& input);

// Whether it belongs to the encoder that a decoder attends to.
bool IsOfEncoder(const TensorInfo& input);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_INPUT_NAMES_H_
