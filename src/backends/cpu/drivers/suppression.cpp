// The driver for non-maximum suppression within each class.
//
// The threads share the classes. Candidates leave a heap only until enough are picked, and each
// meets the picks four at a time.

#include <cstring>

#include "backends/cpu/drivers/drivers.h"
#include "backends/host/box.h"
#include "backends/host/ranking.h"

namespace plait::cpu {
namespace {

using FourFloats [[gnu::vector_size(16)]] = float;

// A place that is not taken yet repeats the one before it.
struct FourBoxes {
  static constexpr int kCount = 4;

  FourFloats top;
  FourFloats left;
  FourFloats bottom;
  FourFloats right;
  FourFloats area;

  void set(int64_t place, const Box& box) {
    for (int64_t i = place; i < kCount; ++i) {
      top[i] = box.top;
      left[i] = box.left;
      bottom[i] = box.bottom;
      right[i] = box.right;
      area[i] = box.area();
    }
  }

  // Step by step as `overlap_of`, so that NaN and roundings decide alike.
  bool any_overlaps(const Box& box, float most) const {
    const FourFloats zero{};
    const auto common = [&](FourFloats start, FourFloats end, float own_start, float own_end) {
      const FourFloats length =
          (own_end < end ? own_end : end) - (start < own_start ? own_start : start);
      return length < zero ? zero : length;
    };
    const FourFloats shared =
        common(top, bottom, box.top, box.bottom) * common(left, right, box.left, box.right);
    const FourFloats overlap = area <= zero ? zero : shared / (area + box.area() - shared);
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(overlap > most);
    return (halves[0] | halves[1]) != 0;
  }
};

class SuppressionStep final : public HostStep {
 public:
  SuppressionStep(const SuppressByClass& op, const Job& job)
      : op_(op),
        node_(job.node()),
        classes_(node_.input(kScores).shape[1]),
        boxes_(node_.input(kScores).shape[2]),
        rows_(node_.input(kScores).shape[0] * classes_),
        limit_(SuppressByClass::most_per_class(node_)),
        split_(rows_, rows_ * (2 * boxes_ + 50 * limit_), job.context.threads) {
    info = job.info("suppression");
    info.scratch_bytes = rows_ * sizeof(int64_t);
    job.give_thread_scratch(info, split_, pick_bytes() + boxes_ * sizeof(uint64_t));
  }

  void run(const Frame& frame, Crew& crew) const override {
    auto* const counts = reinterpret_cast<int64_t*>(frame.scratch().host);
    auto* const picks = frame.data<Pick>(node_.output_id());
    if (limit_ > 0) {
      split_.run(crew, [&](int64_t begin, int64_t end, int thread) {
        for (int64_t row = begin; row < end; ++row) {
          counts[row] = suppress(frame, row, frame.thread_scratch(thread), crew.cancellation());
        }
      });
      crew.cancellation().throw_if_due();
    }
    Pick* next = picks;
    for (int64_t row = 0; limit_ > 0 && row < rows_; next += counts[row++]) {
      std::memmove(next, picks + row * limit_, counts[row] * sizeof(Pick));
    }
    std::fill(next, picks + rows_ * limit_, Pick{});
    *frame.data<int64_t>(node_.output_id(1)) = next - picks;
  }

 private:
  using enum SuppressByClass::Input;
  using Pick = std::array<int64_t, 3>;

  size_t pick_bytes() const { return divide_up(limit_, FourBoxes::kCount) * sizeof(FourBoxes); }

  // Each is a score's order above its box's, so the greatest is the best. Returns their end.
  uint64_t* list_candidates(const Frame& frame, int64_t row, uint64_t* next) const {
    const float* const scores = frame.data<float>(node_.input_id(kScores)) + row * boxes_;
    const float* const least = frame.data<float>(node_.input_id(kLeastScore));
    const int64_t boxes = boxes_;
    for (int64_t box = 0; box < boxes;) {
      if (least != nullptr) box = pass_over(scores, box, boxes, *least, /*at_least=*/false);
      for (const int64_t end = std::min(box + kPassedAtOnce<float>, boxes); box < end; ++box) {
        if (least == nullptr || scores[box] > *least)
          *next++ = uint64_t{order_of(scores[box])} << 32 | static_cast<uint32_t>(~box);
      }
    }
    return next;
  }

  // Writes the picks where they would be if every row before had its limit. Returns how many.
  int64_t suppress(const Frame& frame, int64_t row, std::byte* scratch,
                   const Cancellation& cancellation) const {
    constexpr int64_t kBoxesPerLook = 1024;
    const int64_t image = row / classes_;
    const float* const numbers = frame.data<float>(node_.input_id(kBoxes)) + image * boxes_ * 4;
    const float most = *frame.data<float>(node_.input_id(kOverlap));
    Pick* const picks = frame.data<Pick>(node_.output_id()) + row * limit_;
    auto* const kept = reinterpret_cast<FourBoxes*>(scratch);
    auto* const heap = reinterpret_cast<uint64_t*>(scratch + pick_bytes());
    uint64_t* end = list_candidates(frame, row, heap);
    std::make_heap(heap, end);
    int64_t count = 0;
    while (end != heap && count < limit_) {
      if ((end - heap) % kBoxesPerLook == 0 && cancellation.is_due()) break;
      std::pop_heap(heap, end--);
      const int64_t index = static_cast<uint32_t>(~*end);
      const Box box = upright_box(numbers + index * 4, op_.centred);
      if (is_hidden(box, kept, count, most)) continue;
      kept[count / FourBoxes::kCount].set(count % FourBoxes::kCount, box);
      picks[count++] = {image, row % classes_, index};
    }
    return count;
  }

  static bool is_hidden(const Box& box, const FourBoxes* kept, int64_t count, float most) {
    if (box.area() <= 0) return count > 0 && most < 0;
    return std::any_of(kept, kept + divide_up(count, FourBoxes::kCount),
                       [&](const FourBoxes& four) { return four.any_overlaps(box, most); });
  }

  SuppressByClass op_;
  Node node_;
  int64_t classes_;
  int64_t boxes_;
  int64_t rows_;
  int64_t limit_;
  Split split_;
};

}  // namespace

std::unique_ptr<Step> drive(const SuppressByClass& op, const Job& job) {
  return std::make_unique<SuppressionStep>(op, job);
}

}  // namespace plait::cpu
