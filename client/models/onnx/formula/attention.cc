// Attention and rotary embeddings, as ONNX and ONNX Runtime define them.
#include <algorithm>
#include <cmath>

#include "client/models/onnx/formula/translations.h"
#include "client/models/onnx/formula/translator.h"

namespace tensorwell::onnx_graph::translate {
namespace {

// The axes of a tensor of heads, whose shape is always known here.
enum HeadAxis { kBatch, kHeads, kTokens, kFeatures };

int64_t Extent(const Term& x, int axis) { return x.shape.value().at(axis); }

// From [batch, tokens, heads * features].
Term SplitHeads(const Term& x, int64_t heads) {
  const int64_t batch = Extent(x, 0);
  const int64_t tokens = Extent(x, 1);
  const int64_t features = Extent(x, 2) / heads;
  return Transposed(Reshaped(x, {batch, tokens, heads, features}), {0, 2, 1, 3})
      .Shaped({batch, heads, tokens, features});
}

Term MergeHeads(const Term& x) {
  return Reshaped(Transposed(x, {0, 2, 1, 3}),
                  {Extent(x, kBatch), Extent(x, kTokens),
                   Extent(x, kHeads) * Extent(x, kFeatures)});
}

// An input with its heads split, unless they are already.
Term HeadsOf(Translator& t, int input, absl::string_view count) {
  t.Ignore(count);
  return t.Rank(input) == 4 ? t.In(input)
                            : SplitHeads(t.In(input), t.Positive(count));
}

Term Part(const Term& x, int axis, int64_t start, int64_t count) {
  Shape shape = x.shape.value();
  shape.at(axis) = count;
  return Sliced(x, axis, start, start + count).Shaped(shape);
}

Term Joined(const Term& first, const Term& second, int axis) {
  Shape shape = second.shape.value();
  shape.at(axis) += Extent(first, axis);
  return Op("concat", {first, second}, {.axes = {axis}}).Shaped(shape);
}

Term AfterPast(Translator& t, int past, const Term& x) {
  return t.Has(past) ? Joined(t.In(past), x, kTokens) : x;
}

// Keys and values may have fewer heads than the queries.
class Heads {
 public:
  Heads(Translator& t, const Term& queries, const Term& keys)
      : t_(t), queries_(queries), keys_(Extent(keys, kTokens)) {
    const double scale = t.Float("scale", 0);
    scores_ =
        Op("matmul", {queries, Transposed(Repeated(keys), {0, 1, 3, 2})}) *
        (scale != 0 ? scale : 1 / std::sqrt(Extent(queries, kFeatures)));
  }

  Term scores() const {
    Shape shape = *queries_.shape;
    shape[kFeatures] = keys_;
    return scores_.Shaped(shape);
  }

  void Add(const Term& bias) { scores_ = scores_ + bias; }
  void Hide(const Term& hidden, double score = -kInfinity) {
    scores_ = Where(hidden, score, scores_);
  }
  void Cap(double most) {
    if (most > 0) scores_ = Op("tanh", {scores_ / most}) * most;
  }
  void Normalize() { scores_ = Op("softmax", {scores_}, {.axes = {-1}}); }

  // For each query and key, how many tokens earlier the key is.
  Term Ages(int64_t past) const {
    return AlongAxis(t_.Iota(Extent(queries_, kTokens)), 0, 2) + past -
           t_.Iota(keys_);
  }

  // Whether a key lies past the length of its sequence.
  Term Padding(const Term& lengths) const {
    return Less(AlongAxis(lengths, 0, 4) - 1, t_.Iota(keys_));
  }

  Term Mix(const Term& values) const {
    Shape shape = *queries_.shape;
    shape[kFeatures] = Extent(values, kFeatures);
    return Op("matmul", {scores_, Repeated(values)}).Shaped(shape);
  }

 private:
  Term Repeated(const Term& x) const {
    const int64_t heads = Extent(queries_, kHeads);
    const int64_t own = Extent(x, kHeads);
    if (own == heads) return x;
    if (own == 0 || heads % own != 0)
      t_.Refuse("its numbers of heads do not fit");
    return Taken(x, kHeads,
                 Binary("floor_divide", t_.Iota(heads), heads / own));
  }

  Translator& t_;
  Term queries_;
  int64_t keys_;
  Term scores_ = queries_;
};

// The result of ONNX Runtime's Attention and MultiHeadAttention. `mask` is the
// input that marks padding; the bias of the scores is input 5.
Term Attended(Translator& t, const Term& queries, const Term& keys,
              const Term& values, int mask, int64_t past) {
  Heads heads(t, queries, keys);
  const int64_t batch = Extent(queries, kBatch);
  const double penalty = t.Float("mask_filter_value", -10000);
  if (t.Has(mask)) {
    const Term hidden =
        t.Rank(mask) == 1
            ? heads.Padding(Reshaped(t.In(mask), {batch}))
            : Less(Reshaped(t.In(mask), {batch, 1, -1, Extent(keys, kTokens)}),
                   1);
    heads.Add(Where(hidden, t.Number(penalty, queries.dtype), 0));
  }
  if (t.Has(5)) heads.Add(t.In(5));
  if (t.Int("unidirectional", 0) != 0) heads.Hide(Less(heads.Ages(past), 0));
  heads.Normalize();
  return MergeHeads(heads.Mix(values));
}

// Turns the first features of each head in pairs. The tables are [batch,
// tokens, pairs].
Term Rotated(const Term& x, const Term& cosines, const Term& sines,
             int64_t pairs, bool interleaved) {
  const auto table = [&](const Term& of) {
    return Reshaped(Sliced(of, -1, 0, pairs),
                    {-1, 1, Extent(x, kTokens), pairs});
  };
  const auto half = [&](int64_t which) {
    return interleaved
               ? Op("slice", {x},
                    {.axes = {kFeatures},
                     .starts = {which},
                     .stops = {2 * pairs},
                     .strides = {2}})
               : Sliced(x, kFeatures, which * pairs, (which + 1) * pairs);
  };
  Shape shape = *x.shape;
  shape[kFeatures] = pairs;
  shape.insert(shape.end() - (interleaved ? 0 : 1), 1);
  const Term turned =
      Op("concat",
         {Reshaped(half(0) * table(cosines) - half(1) * table(sines), shape),
          Reshaped(half(0) * table(sines) + half(1) * table(cosines), shape)},
         {.axes = {interleaved ? -1 : -2}});
  return Op("overwrite",
            {x, Reshaped(turned, {shape[0], shape[1], shape[2], 2 * pairs})},
            {.starts = {0, 0, 0, 0}})
      .Shaped(*x.shape);
}

// With the tables of the inputs `cosines` and the next, by position.
Term RotatedAt(Translator& t, const Term& x, int cosines, const Term& positions,
               int64_t pairs, bool interleaved) {
  return Rotated(x, Taken(t.In(cosines), 0, positions),
                 Taken(t.In(cosines + 1), 0, positions), pairs, interleaved);
}

int64_t PairsOf(Translator& t, const Term& x) {
  const int64_t features = t.Int("rotary_embedding_dim", 0);
  return (features > 0 ? features : Extent(x, kFeatures)) / 2;
}

}  // namespace

void Attention(Translator& t) {
  const Term keys = AfterPast(t, 4, HeadsOf(t, 1, "kv_num_heads"));
  const Term values = AfterPast(t, 5, HeadsOf(t, 2, "kv_num_heads"));
  Heads heads(t, HeadsOf(t, 0, "q_num_heads"), keys);
  const bool is_causal = t.Int("is_causal", 0) != 0;
  const double cap = t.Float("softcap", 0);
  if (cap > 0 && (t.Has(3) || t.Has(6) || is_causal))
    t.Refuse("runtimes differ on whether softcap comes before a mask");
  t.Ignore("softmax_precision");
  std::vector stages = {heads.scores()};
  if (t.Has(3)) {
    // A mask may leave out the last keys, but opset 23 broadcasts a single one.
    const bool is_bool = t.In(3).dtype == v1::BOOL;
    Shape pads(2 * t.Rank(3));
    if (t.opset > 23 || t.ShapeOf(3).at(t.Rank(3) - 1) != 1)
      pads.at(pads.size() - 1) = Extent(keys, kTokens) - t.ShapeOf(3).back();
    const Term mask =
        Op("pad", {t.In(3)}, {.pads = pads, .value = is_bool ? 0 : -kInfinity});
    is_bool ? heads.Hide(Op("not", {mask})) : heads.Add(mask);
  }
  if (is_causal)
    heads.Hide(Less(heads.Ages(t.Has(4) ? t.ShapeOf(4).at(kTokens) : 0), 0));
  if (t.Has(6)) heads.Hide(heads.Padding(t.In(6)));
  stages.push_back(heads.scores());
  heads.Cap(cap);
  stages.push_back(heads.scores());
  heads.Normalize();
  stages.push_back(heads.scores());
  const auto merged = [&](const Term& x) {
    return t.Rank() == 4 ? x : MergeHeads(x);
  };
  const Term mixed = heads.Mix(values);
  Term y = merged(mixed);
  // For a query that sees no key, runtimes give NaN, 0 or the values' mean.
  if (const auto own = t.Has(3) || t.Has(6) ? t.Own(y.dtype) : std::nullopt) {
    const Term best = Op("max", {stages[1]}, {.axes = {-1}, .keep_dims = true});
    const Term is_blind = Broadcast(Equal(best, -kInfinity), *mixed.shape);
    y = Where(merged(is_blind), *own, y).Shaped(*y.shape);
  }
  t.Give(y);
  t.Give(keys);
  t.Give(values);
  t.Give(stages.at(t.Int("qk_matmul_output_mode", 0)));
}

void ProjectedAttention(Translator& t) {
  t.Require("do_rotary", 0);
  t.Require("past_present_share_buffer", 0);
  t.Ignore("rotary_embedding_dim");
  const int64_t width = t.ShapeOf(1).at(1);
  const Shape widths = t.List("qkv_hidden_sizes", 3, width / 3);
  const Term all = t.Plus(Op("matmul", {t.In(0), t.In(1)}), 2)
                       .Shaped({t.ShapeOf(0).at(0), t.ShapeOf(0).at(1), width});
  std::vector<Term> parts;
  for (int64_t k = 0, start = 0; k < 3; start += widths[k++]) {
    Term part =
        SplitHeads(Part(all, 2, start, widths[k]), t.Positive("num_heads"));
    // The past holds keys and values on a first axis of 2.
    if (k > 0 && t.Has(4)) {
      Shape shape = *part.shape;
      shape[kTokens] = t.ShapeOf(4).at(1 + kTokens);
      part =
          Joined(Reshaped(Sliced(t.In(4), 0, k - 1, k), shape), part, kTokens);
    }
    parts.push_back(part);
  }
  const int64_t past = Extent(parts[1], kTokens) - Extent(parts[0], kTokens);
  t.Give(Attended(t, parts[0], parts[1], parts[2], 3, past));
  Shape both = *parts[1].shape;
  both.insert(both.begin(), 2);
  t.Give(Reshaped(Joined(parts[1], parts[2], kBatch), both));
}

void MultiHeadAttention(Translator& t) {
  std::vector<Term> parts;
  int64_t start = 0;
  for (int k = 0; k < 3; ++k) {
    if (t.Rank(k) != 3) t.Refuse("only inputs of 3 axes have a formula");
    Term x = t.In(k);
    const int64_t width = Extent(x, 2);
    if (t.Has(3)) x = (x + Part(t.In(3), 0, start, width)).Shaped(*x.shape);
    start += width;
    x = SplitHeads(x, t.Positive("num_heads"));
    parts.push_back(k == 0 ? x : AfterPast(t, 5 + k, x));
  }
  const int64_t past = t.Has(6) ? t.ShapeOf(6).at(kTokens) : 0;
  t.Give(Attended(t, parts[0], parts[1], parts[2], 4, past));
  t.Give(parts[1]);
  t.Give(parts[2]);
}

void GroupQueryAttention(Translator& t) {
  const int64_t count = t.Positive("num_heads");
  const int64_t shared = t.Positive("kv_num_heads");
  // Without a key, the first input holds all three.
  const Term all = SplitHeads(t.In(0), t.Has(1) ? count : count + 2 * shared);
  Term queries = Part(all, kHeads, 0, count);
  Term keys =
      t.Has(1) ? SplitHeads(t.In(1), shared) : Part(all, kHeads, count, shared);
  Term values = t.Has(1) ? SplitHeads(t.In(2), shared)
                         : Part(all, kHeads, count + shared, shared);
  const int64_t total = t.List(6).at(0);
  const int64_t past = total - Extent(queries, kTokens);
  if (std::ranges::any_of(t.List(5),
                          [&](int64_t at) { return at != total - 1; }))
    t.Refuse("sequences of different lengths have no formula");
  const bool interleaved = t.Int("rotary_interleaved", 0) != 0;
  if (t.Int("do_rotary", 0) != 0) {
    const Term positions =
        t.Has(9) ? t.In(9) : t.Iota(Extent(queries, kTokens)) + past;
    for (Term* x : {&queries, &keys})
      *x = RotatedAt(t, *x, 7, positions, t.ShapeOf(7).at(1), interleaved);
  }
  if (t.Has(3)) {
    keys = Joined(Part(t.In(3), kTokens, 0, past), keys, kTokens);
    values = Joined(Part(t.In(4), kTokens, 0, past), values, kTokens);
  }
  Heads heads(t, queries, keys);
  heads.Cap(t.Float("softcap", 0));
  if (t.Has(10)) heads.Add(Sliced(t.In(10), -1, 0, total));
  heads.Hide(Less(heads.Ages(past), 0));
  if (const int64_t window = t.Int("local_window_size", -1); window > 0)
    heads.Hide(Less(window - 1, heads.Ages(past)));
  if (t.Int("smooth_softmax", 0) > 0) t.Refuse("smooth_softmax has no formula");
  heads.Normalize();
  t.Give(MergeHeads(heads.Mix(values)));
  // What the rest of a larger cache holds is not defined.
  if (t.Has(3) && t.ShapeOf(3).at(kTokens) > total) return;
  t.Give(keys);
  t.Give(values);
}

void RotaryEmbedding(Translator& t) {
  const Term x = HeadsOf(t, 0, "num_heads");
  const bool interleaved = t.Int("interleaved", 0) != 0;
  const Term y = t.Has(3)
                     ? RotatedAt(t, x, 1, t.In(3), PairsOf(t, x), interleaved)
                     : Rotated(x, t.In(1), t.In(2), PairsOf(t, x), interleaved);
  t.Give(t.Rank() == 4 ? y : MergeHeads(y));
}

void RuntimeRotaryEmbedding(Translator& t) {
  t.Require("is_packed_batching", 0);
  if (t.Float("scale", 1) != 1) t.Refuse("its scale has no formula");
  int64_t heads = t.Int("num_heads", 0);
  if (heads < 1)
    heads = t.ShapeOf(0).at(2) / std::max<int64_t>(2 * t.ShapeOf(2).at(1), 1);
  const Term x = t.Rank() == 4
                     ? t.In(0)
                     : SplitHeads(t.In(0), std::max<int64_t>(heads, 1));
  // A single position is that of the first token.
  const Term positions =
      t.Rank(1) == 2 ? t.In(1) : t.In(1) + t.Iota(Extent(x, kTokens));
  const Term y = RotatedAt(t, x, 2, positions, PairsOf(t, x),
                           t.Int("interleaved", 0) != 0);
  t.Give(t.Rank() == 4 ? y : MergeHeads(y));
}

}  // namespace tensorwell::onnx_graph::translate
