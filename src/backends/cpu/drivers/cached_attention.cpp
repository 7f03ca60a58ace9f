// The drivers for attention over a cache. Their time and memory follow the keys that are seen, and
// not the cache's capacity.

#include <cstring>
#include <numeric>

#include "backends/cpu/drivers/attention_step.h"
#include "backends/cpu/drivers/cached_heads.h"

namespace plait::cpu {
namespace {

using Run = CachedHeads::Run;
using Span = Attention::Span;

size_t bytes_of_floats(int64_t count) { return round_up(count * sizeof(float), kAlignment); }

// For decoding. A token's heads that share their keys read them once, at the speed of memory. The
// keys are cut into parts, so that any number of threads can share few runs of heads.
class TokenWork {
 public:
  TokenWork(const FusedAttention& attention, const Graph& graph, const InstructionSet& set,
            int threads)
      : heads_(attention, graph, *set.kernels),
        kernels_(*set.kernels),
        sizes_(attention.sizes),
        lines_(heads_.heads_in_run()),
        items_(heads_.runs() * sizes_.rows),
        even_parts_(threads / std::gcd<int64_t>(items_, threads)) {}

  static bool is_parallel() { return true; }
  size_t scratch_bytes() const { return items_ * parts_for(sizes_.length) * record_bytes(); }
  size_t thread_scratch_bytes() const {
    return bytes_of_floats(lines_ * (sizes_.depth + std::min(sizes_.length, kMostKeys)) +
                           parts_for(sizes_.length));
  }

  void run(const Frame& frame, Crew& crew) const {
    const int64_t parts = parts_for(most_keys(frame));
    crew.for_each(items_ * parts, [&](size_t task, int thread) {
      const int64_t item = static_cast<int64_t>(task) / parts;
      auto* const room = reinterpret_cast<float*>(frame.thread_scratch(thread));
      attend(frame, item, static_cast<int64_t>(task) % parts, parts, room);
      if (parts == 1) join(frame, item, parts, room);
    });
    for (int64_t item = 0; parts > 1 && item < items_; ++item) {
      join(frame, item, parts, reinterpret_cast<float*>(frame.thread_scratch(0)));
    }
  }

 private:
  // In a part: enough to pay for joining it, and few enough for its scores to stay in the cache.
  static constexpr int64_t kFewestKeys = 48;
  static constexpr int64_t kMostKeys = 1024;

  // What one part gives, for each of its lines.
  struct Record {
    float* tops;
    float* sums;
    float* weighted;
  };

  size_t record_bytes() const { return bytes_of_floats(lines_ * (2 + sizes_.width)); }
  Record record_at(const Frame& frame, int64_t index) const {
    auto* const start = reinterpret_cast<float*>(frame.scratch().host + index * record_bytes());
    return {start, start + lines_, start + 2 * lines_};
  }

  // Never fewer for more keys, so the scratch for a full cache does for any.
  int64_t parts_for(int64_t keys) const {
    const int64_t wanted = round_up(divide_up(keys, kMostKeys), even_parts_);
    return std::max<int64_t>(std::min(wanted, keys / kFewestKeys), 1);
  }

  int64_t most_keys(const Frame& frame) const {
    int64_t most = 0;
    for (int64_t item = 0; item < items_; ++item) {
      const Span seen =
          heads_.visible(heads_.run_at(frame, item / sizes_.rows), item % sizes_.rows * lines_);
      most = std::max(most, seen.end - seen.begin);
    }
    return most;
  }

  const UnpackedKernels& kernels_for(const CachedRows& rows) const {
    return rows.is_float16 ? kernels_.cache->f16 : kernels_.cache->f32;
  }

  void attend(const Frame& frame, int64_t item, int64_t part, int64_t parts, float* queries) const {
    const Run run = heads_.run_at(frame, item / sizes_.rows);
    const int64_t first_line = item % sizes_.rows * lines_;
    const Span seen = heads_.visible(run, first_line);
    const auto bound = [&](int64_t i) { return seen.begin + (seen.end - seen.begin) * i / parts; };
    const int64_t first = bound(part);
    const int64_t keys = bound(part + 1) - first;
    const Record record = record_at(frame, item * parts + part);
    float* const scores = queries + lines_ * sizes_.depth;

    for (int64_t line = 0; line < lines_; ++line)
      heads_.take_query(run, first_line + line, queries + line * sizes_.depth);
    kernels_for(run.keys).multiply_by_columns({queries, sizes_.depth, lines_, sizes_.depth,
                                               run.keys.row(first), run.keys.stride, keys, scores});
    scale_and_cap(kernels_, heads_.attention().late_scale(), heads_.cap(),
                  {scores, size_t(lines_ * keys)});
    kernels_.exponentiate_rows(scores, lines_, keys, record.tops, record.sums);
    kernels_for(run.values)
        .multiply_by_rows({scores, keys, lines_, keys, run.values.row(first), run.values.stride,
                           sizes_.width, record.weighted});
  }

  // Each part counts by how far its largest score is from the largest of all.
  void join(const Frame& frame, int64_t item, int64_t parts, float* room) const {
    float* const factors = room + sizes_.depth;
    const Run run = heads_.run_at(frame, item / sizes_.rows);
    for (int64_t i = 0; i < lines_; ++i) {
      const int64_t line = item % sizes_.rows * lines_ + i;
      float top = kMaskedOut;
      for (int64_t part = 0; part < parts; ++part)
        top = std::max(top, record_at(frame, item * parts + part).tops[i]);
      float sum = 0;
      for (int64_t part = 0; part < parts; ++part) {
        const Record record = record_at(frame, item * parts + part);
        factors[part] = std::exp(record.tops[i] - top);
        sum += factors[part] * record.sums[i];
      }
      kernels_.cache->f32.multiply_by_rows(
          {factors, 0, 1, parts, record_at(frame, item * parts).weighted + i * sizes_.width,
           static_cast<int64_t>(record_bytes() / sizeof(float)), sizes_.width,
           heads_.result(run, line)});
      heads_.finish(run, line, sum, room);
    }
  }

  CachedHeads heads_;
  const Kernels& kernels_;
  const Attention::Geometry& sizes_;
  int64_t lines_;
  int64_t items_;       // one for each token of each run
  int64_t even_parts_;  // so many of each item give every thread the same
};

// For a prompt. A block of lines meets its keys a tile at a time, in panels of queries: see
// kernels/query_panels.h. A tile is widened once for all the block's panels.
class PromptWork {
 public:
  PromptWork(const FusedAttention& attention, const Graph& graph, const InstructionSet& set,
             int /*threads*/)
      : heads_(attention, graph, *set.kernels),
        kernels_(*set.kernels),
        sizes_(attention.sizes),
        lanes_(int64_t{kQueryVectors} * kernels_.lanes),
        lines_(sizes_.rows * heads_.heads_in_run()),
        blocks_(divide_up(lines_, kBlockLines)) {}

  static bool is_parallel() { return true; }
  static size_t scratch_bytes() { return 0; }
  size_t thread_scratch_bytes() const {
    return bytes_of_floats(kBlockLines * panel_rows() +
                           kTileKeys * (lanes_ + sizes_.depth + sizes_.width) + sizes_.depth);
  }

  // Later blocks see more keys. They go first, so that the short ones even out the threads.
  void run(const Frame& frame, Crew& crew) const {
    crew.for_each(heads_.runs() * blocks_, [&](size_t task, int thread) {
      const auto index = static_cast<int64_t>(task);
      const int64_t first = (blocks_ - 1 - index % blocks_) * kBlockLines;
      attend(heads_.run_at(frame, index / blocks_), first, std::min(kBlockLines, lines_ - first),
             reinterpret_cast<float*>(frame.thread_scratch(thread)));
    });
  }

 private:
  static constexpr int64_t kBlockLines = 96;  // a multiple of every panel's width

  struct Panel {
    int64_t first_line;
    int64_t lines;
    float* queries;
    float* softmax;
    int32_t* spans;
    float* results;
    Span seen_by_any;
    Span seen_by_all;
  };

  int64_t result_rows() const { return round_up<int64_t>(sizes_.width, kMostTileRows); }
  int64_t panel_rows() const { return sizes_.depth + 4 + result_rows(); }

  void attend(const Run& run, int64_t first, int64_t lines, float* room) const {
    float* const scores = room + kBlockLines * panel_rows();
    float* const keys = scores + kTileKeys * lanes_;
    float* const values = keys + kTileKeys * sizes_.depth;
    float* const query = values + kTileKeys * sizes_.width;
    InlineVector<Panel, kBlockLines / kQueryVectors> panels;
    Span seen{sizes_.length, 0};
    for (int64_t line = 0; line < lines; line += lanes_) {
      panels.push_back(open_panel(run, first + line, std::min(lanes_, lines - line),
                                  room + line * panel_rows(), query));
      seen = {std::min(seen.begin, panels.back().seen_by_any.begin),
              std::max(seen.end, panels.back().seen_by_any.end)};
    }
    for (int64_t key = seen.begin; key < seen.end; key += kTileKeys) {
      const Span tile{key, std::min(key + kTileKeys, seen.end)};
      QueryPanelArgs args{.depth = sizes_.depth,
                          .width = sizes_.width,
                          .scale = heads_.attention().late_scale(),
                          .cap = heads_.cap(),
                          .scores = scores};
      std::tie(args.keys, args.key_stride) = as_floats(run.keys, tile, sizes_.depth, keys);
      std::tie(args.values, args.value_stride) = as_floats(run.values, tile, sizes_.width, values);
      for (const Panel& panel : panels) take_up(panel, tile, args);
    }
    for (const Panel& panel : panels) close_panel(run, panel, query);
  }

  // The lanes beyond its lines have a query of zeros.
  Panel open_panel(const Run& run, int64_t first, int64_t lines, float* room, float* query) const {
    float* const softmax = room + sizes_.depth * lanes_;
    Panel panel{first,
                lines,
                room,
                softmax,
                reinterpret_cast<int32_t*>(softmax + 2 * lanes_),
                softmax + 4 * lanes_,
                {sizes_.length, 0},
                {0, sizes_.length}};
    std::memset(room, 0, panel_rows() * lanes_ * sizeof(float));
    std::fill_n(softmax, lanes_, kMaskedOut);
    for (int64_t lane = 0; lane < lines; ++lane) {
      heads_.take_query(run, first + lane, query);
      for (int64_t i = 0; i < sizes_.depth; ++i) room[i * lanes_ + lane] = query[i];
      const auto [begin, end] = heads_.visible(run, first + lane);
      panel.spans[lane] = static_cast<int32_t>(begin);
      panel.spans[lanes_ + lane] = static_cast<int32_t>(end);
      panel.seen_by_any = {std::min(panel.seen_by_any.begin, begin),
                           std::max(panel.seen_by_any.end, end)};
      panel.seen_by_all = {std::max(panel.seen_by_all.begin, begin),
                           std::min(panel.seen_by_all.end, end)};
    }
    return panel;
  }

  // With their stride.
  std::pair<const float*, int64_t> as_floats(const CachedRows& rows, Span tile, int64_t length,
                                             float* room) const {
    if (!rows.is_float16)
      return {reinterpret_cast<const float*>(rows.row(tile.begin)), rows.stride};
    kernels_.cache->widen_rows(rows.row(tile.begin), tile.end - tile.begin, rows.stride, length,
                               room);
    return {room, length};
  }

  void take_up(const Panel& panel, Span tile, QueryPanelArgs args) const {
    const int64_t begin = std::max(tile.begin, panel.seen_by_any.begin);
    const int64_t end = std::min(tile.end, panel.seen_by_any.end);
    if (begin >= end) return;
    args.queries = panel.queries;
    args.keys += (begin - tile.begin) * args.key_stride;
    args.values += (begin - tile.begin) * args.value_stride;
    args.first = static_cast<int32_t>(begin);
    args.count = static_cast<int32_t>(end - begin);
    args.spans =
        begin < panel.seen_by_all.begin || end > panel.seen_by_all.end ? panel.spans : nullptr;
    args.softmax = panel.softmax;
    args.results = panel.results;
    kernels_.cache->attend_panel(args);
  }

  void close_panel(const Run& run, const Panel& panel, float* query) const {
    for (int64_t lane = 0; lane < panel.lines; ++lane) {
      float* const result = heads_.result(run, panel.first_line + lane);
      for (int64_t i = 0; i < sizes_.width; ++i) result[i] = panel.results[i * lanes_ + lane];
      heads_.finish(run, panel.first_line + lane, panel.softmax[lanes_ + lane], query);
    }
  }

  CachedHeads heads_;
  const Kernels& kernels_;
  const Attention::Geometry& sizes_;
  int64_t lanes_;  // of a panel
  int64_t lines_;  // in a run
  int64_t blocks_;
};

}  // namespace

// Either is right for any number of tokens, so an open Plan may keep the one that it has.
std::unique_ptr<Step> cached_attention(const FusedAttention& attention, const Job& job) {
  constexpr int64_t kFewestTokensInPanels = 4;
  if (attention.sizes.rows < kFewestTokensInPanels)
    return std::make_unique<AttentionStep<TokenWork>>(attention, job);
  return std::make_unique<AttentionStep<PromptWork>>(attention, job);
}

}  // namespace plait::cpu
