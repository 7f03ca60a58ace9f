#include "backends/host/detection.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "backends/host/box.h"

namespace plait {
namespace {

struct Contender {
  float score;  // never NaN, which passes no threshold
  int32_t box;
  int32_t picks_met;  // how many picks have had their effect on the score

  bool operator<(const Contender& other) const {
    return score != other.score ? score < other.score : box > other.box;
  }
};

// Gives the best score first, and the lower index among equals.
class Contenders {
 public:
  Contenders(Contender* heap, int64_t count) : begin_(heap), end_(heap + count) {
    std::make_heap(begin_, end_);
  }

  bool empty() const { return begin_ == end_; }
  Contender pop() {
    std::pop_heap(begin_, end_);
    return *--end_;
  }
  void put_back(Contender contender) {
    *end_++ = contender;
    std::push_heap(begin_, end_);
  }

 private:
  Contender* begin_;
  Contender* end_;
};

struct Detection {
  Box corners;
  float score;
  int32_t box;
  int32_t label;
};

// Of the bytes with `flip` toggled. The last block overlaps the one before,
// since a scalar tail would take most of the time.
uint8_t largest_byte(const uint8_t* bytes, int64_t count, uint8_t flip) {
  constexpr int64_t kBlock = 16;
  uint8_t best = 0;
  if (count < kBlock) {
    for (int64_t i = 0; i < count; ++i) best = std::max<uint8_t>(best, bytes[i] ^ flip);
    return best;
  }
  using Block = uint8_t __attribute__((vector_size(kBlock)));
  Block lanes{};
  for (int64_t first = 0; first < count; first += kBlock) {
    Block block;
    std::memcpy(&block, bytes + std::min(first, count - kBlock), kBlock);
    block ^= flip;
    lanes = block > lanes ? block : lanes;
  }
  std::array<uint8_t, kBlock> finalists;
  std::memcpy(finalists.data(), &lanes, kBlock);
  for (const uint8_t finalist : finalists) best = std::max(best, finalist);
  return best;
}

// Reads a float or a quantized input as real numbers.
class RealInput {
 public:
  RealInput(const HostCall& call, size_t i)
      : dtype_(call.input(i).dtype),
        data_(call.in(i)),
        scale_(call.input(i).is_quantized() ? call.input(i).scale() : 1),
        zero_(static_cast<float>(call.input(i).zero_point())) {}

  float operator[](int64_t i) const { return real(element_as<float>(dtype_, data_, i)); }

  float largest(int64_t first, int64_t count) const {
    if (dtype_ == DType::f32) {
      const float* values = reinterpret_cast<const float*>(data_) + first;
      return std::accumulate(values, values + count, -std::numeric_limits<float>::infinity(),
                             [](float a, float b) { return std::max(a, b); });
    }
    const uint8_t bias = dtype_ == DType::i8 ? 0x80 : 0;
    const uint8_t* bytes = reinterpret_cast<const uint8_t*>(data_) + first;
    return real(static_cast<float>(largest_byte(bytes, count, bias) - bias));
  }

 private:
  float real(float stored) const { return (stored - zero_) * scale_; }

  DType dtype_;
  const std::byte* data_;
  float scale_;
  float zero_;
};

// The most detections that suppression by class holds: the best so far, and one class's picks.
int64_t detection_capacity(const Detect& op, const Node& node) {
  const int64_t boxes = node.input(Detect::kScores).shape[1];
  return boxes + std::min<int64_t>(op.most_detections, boxes * op.class_count(node));
}

class Detector {
 public:
  Detector(const Detect& op, HostCall& call)
      : op_(op),
        call_(call),
        offsets_(call, Detect::kOffsets),
        scores_(call, Detect::kScores),
        anchors_(call, Detect::kAnchors),
        boxes_(call.input(Detect::kScores).shape[1]),
        columns_(call.input(Detect::kScores).shape[2]),
        classes_(op.class_count(call)),
        heap_(call.take<Contender>(std::max<int64_t>(boxes_, classes_))),
        found_(call.take<Detection>(detection_capacity(op, call))) {}

  void run() {
    for (size_t i = 0; i < 3; ++i) {
      std::fill_n(call_.out<float>(i), call_.output(i).elements(), 0.0F);
    }
    for (image_ = 0; image_ < call_.output(3).elements(); ++image_) {
      const int64_t count = op_.by_class ? detect_by_class() : detect_at_once();
      call_.out<float>(3)[image_] = static_cast<float>(count);
    }
  }

 private:
  int64_t row_of(int64_t box) const { return image_ * boxes_ + box; }
  int64_t first_score(int64_t box) const { return (row_of(box) + 1) * columns_ - classes_; }
  // Whether a box stays in, given the two sides of a threshold.
  bool clears(float high, float low) const { return op_.ties_lose ? high > low : high >= low; }

  Box decode(int64_t box) const {
    const int64_t first = row_of(box) * call_.input(Detect::kOffsets).shape[2];
    const auto offset = [&](int i) { return double{offsets_[first + i]} / op_.offset_scales[i]; };
    const auto extent = [&](int axis) {
      const double size = anchors_[box * 4 + 2 + axis];
      const auto centre = static_cast<float>(offset(axis) * size + anchors_[box * 4 + axis]);
      const auto half = static_cast<float>(std::exp(offset(2 + axis)) * size / 2);
      return std::pair(centre - half, centre + half);
    };
    const auto [top, bottom] = extent(0);
    const auto [left, right] = extent(1);
    return {top, left, bottom, right};
  }

  // Returns how many it has put in `picks`.
  template <class Score>
  int64_t suppress(const Score& score_of, int64_t limit, int32_t label, Detection* picks) const {
    int64_t candidates = 0;
    for (int32_t box = 0; box < boxes_; ++box) {
      const float score = score_of(box);
      if (clears(score, op_.least_score)) heap_[candidates++] = {score, box, 0};
    }
    int64_t count = 0;
    for (Contenders contenders(heap_, candidates); count < limit && !contenders.empty();) {
      call_.poll();
      const Contender next = contenders.pop();
      const Box corners = decode(next.box);
      const auto hides = [&](const Detection& pick) {
        const float overlap = overlap_of(pick.corners, corners);
        return !clears(op_.most_overlap, overlap) && !std::isnan(overlap);
      };
      if (std::any_of(picks, picks + count, hides)) continue;
      picks[count++] = {corners, next.score, next.box, label};
    }
    return count;
  }

  int64_t detect_by_class() const {
    const auto is_better = [](const Detection& a, const Detection& b) {
      return std::tie(b.score, a.label, a.box) < std::tie(a.score, b.label, b.box);
    };
    const int64_t limit = std::min(op_.most_per_class, op_.most_detections);
    int64_t count = 0;
    for (int32_t label = 0; label < classes_; ++label) {
      const auto score_of = [&](int64_t box) { return scores_[first_score(box) + label]; };
      count += suppress(score_of, limit, label, found_ + count);
      std::sort(found_, found_ + count, is_better);
      count = std::min<int64_t>(count, op_.most_detections);
    }
    for (int64_t slot = 0; slot < count; ++slot) report(slot, found_[slot]);
    return count;
  }

  int64_t detect_at_once() const {
    const auto best_of = [&](int64_t box) { return scores_.largest(first_score(box), classes_); };
    const int64_t count = suppress(best_of, op_.most_detections, 0, found_);
    const int64_t slots =
        op_.packed ? std::min(op_.classes_per_detection, classes_) : op_.classes_per_detection;
    for (int64_t i = 0; i < count; ++i) report_best_classes(i * slots, found_[i]);
    return op_.packed ? count * slots : count;
  }

  void report_best_classes(int64_t slot, const Detection& detection) const {
    int64_t count = 0;
    for (int32_t label = 0; label < classes_; ++label) {
      const float score = scores_[first_score(detection.box) + label];
      if (!std::isnan(score)) heap_[count++] = {score, label, 0};
    }
    Contenders labels(heap_, count);
    for (int32_t i = 0; i < op_.classes_per_detection && !labels.empty(); ++i) {
      const Contender best = labels.pop();
      report(slot + i, {detection.corners, best.score, detection.box, best.box});
    }
  }

  void report(int64_t slot, const Detection& detection) const {
    slot += image_ * call_.output().shape[1];
    std::memcpy(call_.out<float>(0) + slot * 4, &detection.corners, sizeof(Box));
    call_.out<float>(1)[slot] = static_cast<float>(op_.first_label + detection.label);
    call_.out<float>(2)[slot] = detection.score;
  }

  const Detect& op_;
  const HostCall& call_;
  RealInput offsets_;
  RealInput scores_;
  RealInput anchors_;
  int64_t boxes_;
  int64_t columns_;
  int32_t classes_;
  Contender* heap_;
  Detection* found_;
  int64_t image_ = 0;
};

class SoftSuppressor {
 public:
  explicit SoftSuppressor(HostCall& call)
      : call_(call),
        boxes_(call.input(SuppressBoxes::kScores).elements()),
        overlap_(*call.in<float>(SuppressBoxes::kOverlap)),
        least_score_(*call.in<float>(SuppressBoxes::kLeastScore)),
        sigma_(call.has_input(SuppressBoxes::kSigma) ? *call.in<float>(SuppressBoxes::kSigma) : 0),
        heap_(call.take<Contender>(boxes_)),
        picks_(call.take<Contender>(boxes_)) {
    if (!(overlap_ >= 0 && overlap_ <= 1)) {
      fail(ErrorCode::run_failed, "the overlap threshold is {}; expected 0 to 1", overlap_);
    }
    if (!(sigma_ >= 0)) fail(ErrorCode::run_failed, "sigma is {}; expected 0 or more", sigma_);
  }

  // A contender whose score falls goes back, since another may now be the best.
  std::span<const Contender> pick(int64_t limit) {
    int64_t candidates = 0;
    for (int32_t box = 0; box < boxes_; ++box) {
      const float score = call_.in<float>(SuppressBoxes::kScores)[box];
      if (score > least_score_) heap_[candidates++] = {score, box, 0};
    }
    for (Contenders contenders(heap_, candidates); count_ < limit && !contenders.empty();) {
      call_.poll();
      const Contender next = contenders.pop();
      const float score = remaining_score(next);
      if (score == next.score) {
        picks_[count_++] = next;
      } else if (score > least_score_) {
        contenders.put_back({score, next.box, count_});
      }
    }
    return {picks_, picks_ + count_};
  }

 private:
  Box corners(int64_t box) const {
    const float* at = call_.in<float>(SuppressBoxes::kBoxes) + box * 4;
    return {std::min(at[0], at[2]), std::min(at[1], at[3]), std::max(at[0], at[2]),
            std::max(at[1], at[3])};
  }

  float remaining_score(const Contender& contender) const {
    float score = contender.score;
    for (int32_t i = count_; i-- > contender.picks_met && score > least_score_;) {
      const float overlap = overlap_of(corners(contender.box), corners(picks_[i].box));
      if (overlap >= overlap_) return least_score_;
      if (sigma_ > 0) score *= std::exp(-0.5F / sigma_ * overlap * overlap);
    }
    return score;
  }

  const HostCall& call_;
  int64_t boxes_;
  float overlap_;
  float least_score_;
  float sigma_;
  Contender* heap_;
  Contender* picks_;
  int32_t count_ = 0;
};

}  // namespace

size_t suppression_scratch_bytes(const SuppressBoxes& /*op*/, const Node& node) {
  return 2 * HostCall::room_for<Contender>(node.input(SuppressBoxes::kScores).elements());
}

size_t suppression_scratch_bytes(const Detect& op, const Node& node) {
  const int64_t boxes = node.input(Detect::kScores).shape[1];
  return HostCall::room_for<Contender>(std::max<int64_t>(boxes, op.class_count(node))) +
         HostCall::room_for<Detection>(detection_capacity(op, node));
}

void run_suppression(const SuppressBoxes& /*op*/, HostCall& call) {
  const int64_t limit = call.output().elements();
  const std::span<const Contender> picks = SoftSuppressor(call).pick(limit);
  for (int64_t i = 0; i < limit; ++i) {
    const Contender pick = i < std::ssize(picks) ? picks[i] : Contender{};
    call.out<int32_t>(0)[i] = pick.box;
    call.out<float>(1)[i] = pick.score;
  }
  *call.out<int32_t>(2) = static_cast<int32_t>(picks.size());
}

void run_suppression(const Detect& op, HostCall& call) { Detector(op, call).run(); }

}  // namespace plait
