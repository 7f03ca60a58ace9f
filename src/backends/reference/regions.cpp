#include <algorithm>
#include <cmath>

#include "backends/host/box.h"
#include "backends/reference/families.h"
#include "graph/extremes.h"

namespace plait::reference {
namespace {

Box box_at(const Call& call, size_t input, int64_t index) {
  const float* at = call.in<float>(input) + index * 4;
  const Box box{.top = at[1], .left = at[0], .bottom = at[3], .right = at[2]};
  if (!(box.left <= box.right && box.top <= box.bottom)) {
    fail(ErrorCode::run_failed, "box {} is inside out: from ({}, {}) to ({}, {})", index, box.left,
         box.top, box.right, box.bottom);
  }
  return box;
}

void store_box(const Box& box, float* to) {
  std::ranges::copy(std::array{box.left, box.top, box.right, box.bottom}, to);
}

int64_t image_at(const Call& call, size_t input, int64_t index, int64_t batch) {
  const int64_t image = element_as<int64_t>(call.input(input).dtype, call.in(input), index);
  if (image < 0 || image >= batch) {
    fail(ErrorCode::run_failed, "box {} is in image {}, but there are {}", index, image, batch);
  }
  return image;
}

// One channel of one image of an NHWC input.
class Plane {
 public:
  Plane(const Call& call, int64_t image, int64_t channel)
      : shape_(call.input().shape),
        data_(call.in<float>() + image * product(shape_, 1) + channel) {}

  int64_t height() const { return shape_[1]; }
  int64_t width() const { return shape_[2]; }
  float at(int64_t y, int64_t x) const { return data_[(y * width() + x) * shape_[3]]; }

  // Beyond the last cell, its value goes on.
  double between(double y, double x) const {
    const auto along_row = [&](int64_t row) {
      return blend(x, width(), [&](int64_t column) { return at(row, column); });
    };
    return blend(y, height(), along_row);
  }

 private:
  template <class Value>
  static double blend(double position, int64_t length, const Value& value) {
    const auto before = static_cast<int64_t>(position);
    if (before >= length - 1) return value(length - 1);
    const double share = position - static_cast<double>(before);
    return value(before) * (1 - share) + value(before + 1) * share;
  }

  const Shape& shape_;
  const float* data_;
};

// A box's bins along one axis, in cells.
struct Bins {
  float start;
  float size;

  static Bins over(PoolRegions::Kind kind, float from, float to, int32_t count) {
    const auto bins = static_cast<float>(count);
    if (kind == PoolRegions::Kind::mean) return {from, std::max(to - from, 1.0F) / bins};
    return {std::round(from), (std::round(to) - std::round(from) + 1) / bins};
  }

  int64_t samples(int32_t wanted) const {
    return wanted > 0 ? wanted : static_cast<int64_t>(std::ceil(size));
  }
  double sample(int64_t bin, int64_t index, int64_t count) const {
    return start +
           size * (static_cast<double>(bin * count + index) + 0.5) / static_cast<double>(count);
  }

  float edge(int64_t bin) const { return size * static_cast<float>(bin) + start; }
  int64_t first_cell(int64_t bin) const { return static_cast<int64_t>(edge(bin)); }
  int64_t end_cell(int64_t bin, int64_t length) const {
    return std::min(static_cast<int64_t>(std::ceil(edge(bin + 1))), length);
  }
};

class BinGrid {
 public:
  BinGrid(const PoolRegions& op, const Box& cells)
      : op_(op),
        rows_(Bins::over(op.kind, cells.top, cells.bottom, op.height)),
        columns_(Bins::over(op.kind, cells.left, cells.right, op.width)) {}

  float pool(const Plane& plane, int64_t row, int64_t column) const {
    return op_.kind == PoolRegions::Kind::mean ? mean(plane, row, column)
                                               : maximum(plane, row, column);
  }

 private:
  float mean(const Plane& plane, int64_t row, int64_t column) const {
    const int64_t down = rows_.samples(op_.samples_y);
    const int64_t across = columns_.samples(op_.samples_x);
    double sum = 0;
    for (int64_t y = 0; y < down; ++y) {
      for (int64_t x = 0; x < across; ++x) {
        sum += plane.between(rows_.sample(row, y, down), columns_.sample(column, x, across));
      }
    }
    return static_cast<float>(sum / static_cast<double>(down * across));
  }

  float maximum(const Plane& plane, int64_t row, int64_t column) const {
    const int64_t top = rows_.first_cell(row);
    const int64_t left = columns_.first_cell(column);
    const int64_t bottom = rows_.end_cell(row, plane.height());
    const int64_t right = columns_.end_cell(column, plane.width());
    if (top >= bottom || left >= right) return 0;
    float best = plane.at(top, left);
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x) best = std::max(best, plane.at(y, x));
    }
    return best;
  }

  const PoolRegions& op_;
  Bins rows_;
  Bins columns_;
};

Box cells_of_region(const PoolRegions& op, const Call& call, int64_t index) {
  const Box box = box_at(call, PoolRegions::kBoxes, index);
  const Box cells{box.top / op.stride.y, box.left / op.stride.x, box.bottom / op.stride.y,
                  box.right / op.stride.x};
  const Shape& map = call.input().shape;
  if (cells.top < 0 || cells.left < 0 || cells.bottom > static_cast<float>(map[1]) ||
      cells.right > static_cast<float>(map[2])) {
    fail(ErrorCode::run_failed, "box {} reaches beyond the feature map {}", index, map);
  }
  return cells;
}

void compute(const PoolRegions& op, const Call& call) {
  const Shape& shape = call.output().shape;
  for (int64_t box = 0; box < shape[0]; ++box) {
    const int64_t image = image_at(call, PoolRegions::kImages, box, call.input().shape[0]);
    const BinGrid grid(op, cells_of_region(op, call, box));
    float* bins = call.out<float>() + box * product(shape, 1);
    for_each_position({shape[1], shape[2], shape[3]}, [&](int64_t i, const Coordinates& at) {
      call.poll();
      bins[i] = grid.pool(Plane(call, image, at[2]), at[0], at[1]);
    });
  }
}

// The samples of a box along one axis of the map.
class AlignedAxis {
 public:
  struct Tap {
    int64_t cell;
    float weight;
  };

  AlignedAxis(const AlignRegions& op, float from, float to, int32_t bins, int64_t length)
      : length_(length) {
    const float shift = op.is_centred ? 0.5F : 0;
    start_ = from * op.cells_per_pixel - shift;
    const float size = to * op.cells_per_pixel - shift - start_;
    bin_ = (op.is_centred ? size : std::max(size, 1.0F)) / static_cast<float>(bins);
    const float samples = op.samples > 0 ? static_cast<float>(op.samples) : std::ceil(bin_);
    if (!std::isfinite(size) || samples > static_cast<float>(length + AlignRegions::kMostSamples)) {
      fail(ErrorCode::run_failed, "a box reaches from {} to {}, far beyond the map's {} cells",
           from, to, length);
    }
    samples_ = static_cast<int64_t>(std::max(samples, 0.0F));
  }

  int64_t samples() const { return samples_; }

  // Nothing for a sample beyond the map.
  std::optional<std::array<Tap, 2>> taps(int64_t bin, int64_t sample) const {
    const float position =
        start_ + static_cast<float>(bin) * bin_ +
        (static_cast<float>(sample) + 0.5F) * bin_ / static_cast<float>(samples_);
    if (!(position >= -1 && position <= static_cast<float>(length_))) return std::nullopt;
    const double inside = std::clamp<double>(position, 0, static_cast<double>(length_ - 1));
    const auto cell = static_cast<int64_t>(inside);
    const auto share = static_cast<float>(inside - std::floor(inside));
    return std::array{Tap{cell, 1 - share}, Tap{std::min(cell + 1, length_ - 1), share}};
  }

 private:
  int64_t length_;
  float start_;
  float bin_;
  int64_t samples_;
};

class AlignedBox {
 public:
  AlignedBox(const AlignRegions& op, const Call& call, int64_t index)
      : call_(call),
        is_mean_(op.kind == AlignRegions::Kind::mean),
        shape_(call.input().shape),
        map_(call.in<float>() +
             image_at(call, AlignRegions::kImages, index, shape_[0]) * product(shape_, 1)),
        box_(call.in<float>(AlignRegions::kBoxes) + 4 * index),
        rows_(op, box_[1], box_[3], op.height, shape_[1]),
        columns_(op, box_[0], box_[2], op.width, shape_[2]) {}

  void pool(int64_t row, int64_t column, std::span<float> channels) const {
    const int64_t samples = rows_.samples() * columns_.samples();
    std::ranges::fill(channels, is_mean_ || samples == 0 ? 0 : -INFINITY);
    for (int64_t i = 0; i < samples; ++i) {
      call_.poll();
      const auto ys = rows_.taps(row, i / columns_.samples());
      const auto xs = columns_.taps(column, i % columns_.samples());
      if (ys && xs) {
        for (const int corner : {0, 1, 2, 3})
          take_cell((*ys)[corner / 2], (*xs)[corner % 2], channels);
      } else if (!is_mean_) {
        for (float& best : channels) best = maximum_of(best, 0.0F);
      }
    }
    if (!is_mean_ || samples == 0) return;
    for (float& sum : channels) sum /= static_cast<float>(samples);
  }

 private:
  void take_cell(AlignedAxis::Tap y, AlignedAxis::Tap x, std::span<float> channels) const {
    const float* cell = map_ + (y.cell * shape_[2] + x.cell) * shape_[3];
    for (size_t i = 0; i < channels.size(); ++i) {
      const float term = y.weight * x.weight * cell[i];
      channels[i] = is_mean_ ? channels[i] + term : maximum_of(channels[i], term);
    }
  }

  const Call& call_;
  bool is_mean_;
  const Shape& shape_;
  const float* map_;
  const float* box_;
  AlignedAxis rows_;
  AlignedAxis columns_;
};

void compute(const AlignRegions& op, const Call& call) {
  const Shape& shape = call.output().shape;
  const size_t channels = shape[3];
  for (int64_t index = 0; index < shape[0]; ++index) {
    const AlignedBox box(op, call, index);
    float* bins = call.out<float>() + index * product(shape, 1);
    for_each_position({shape[1], shape[2]}, [&](int64_t bin, const Coordinates& at) {
      box.pool(at[0], at[1], {bins + bin * channels, channels});
    });
  }
}

Box moved_box(const Box& box, const float* delta, const float* image_size) {
  const auto move = [&](float from, float to, int axis) {
    const float centre = (from + to) / 2 + delta[axis] * (to - from);
    const float half = std::exp(delta[2 + axis]) * (to - from) / 2;
    const auto clip = [&](float at) { return std::min(std::max(at, 0.0F), image_size[1 - axis]); };
    return std::pair(clip(centre - half), clip(centre + half));
  };
  const auto [left, right] = move(box.left, box.right, 0);
  const auto [top, bottom] = move(box.top, box.bottom, 1);
  return {top, left, bottom, right};
}

void compute(const MoveBoxes& /*op*/, const Call& call) {
  const int64_t classes = call.output().shape[1] / 4;
  const int64_t batch = call.input(MoveBoxes::kImageSizes).shape[0];
  for (int64_t i = 0; i < call.output().elements() / 4; ++i) {
    const int64_t image = image_at(call, MoveBoxes::kImages, i / classes, batch);
    store_box(moved_box(box_at(call, MoveBoxes::kBoxes, i / classes),
                        call.in<float>(MoveBoxes::kDeltas) + i * 4,
                        call.in<float>(MoveBoxes::kImageSizes) + image * 2),
              call.out<float>() + i * 4);
  }
}

struct Candidate {
  Box box;
  float score;  // never NaN
  int32_t label;
  int64_t index;  // which settles ties

  static bool is_better(const Candidate& a, const Candidate& b) {
    return a.score != b.score ? a.score > b.score : a.index < b.index;
  }
};
using Candidates = std::span<Candidate>;

// No limit if it is negative.
Candidates best_candidates(Candidates candidates, int64_t limit) {
  std::ranges::sort(candidates, Candidate::is_better);
  return limit < 0 ? candidates : candidates.first(std::min(limit, std::ssize(candidates)));
}

// Moves the picks to the front and returns how many they are. `survives(overlap, score)` is asked
// about each candidate that a pick has beaten, and may lower its score.
template <class Survives>
int64_t pick_greedily(Candidates candidates, int64_t limit, const Survives& survives) {
  int64_t count = 0;
  for (Candidates rest = candidates; !rest.empty() && count != limit; ++count) {
    std::swap(rest[0], *std::ranges::min_element(rest, Candidate::is_better));
    size_t kept = 0;
    for (Candidate other : rest.subspan(1)) {
      if (survives(overlap_of(rest[0].box, other.box), other.score)) rest[++kept] = other;
    }
    rest = rest.subspan(1, kept);
  }
  return count;
}

// The outputs of KeepBoxes and of ProposeBoxes, which lacks the classes.
class PickList {
 public:
  explicit PickList(const Call& call) : call_(call), images_(call.output_count() - 2) {
    for (size_t i = 0; i < call.output_count(); ++i) {
      std::fill_n(call.out(i), call.output(i).bytes(), std::byte{0});
    }
  }

  void append(Candidates picks, int64_t image) const {
    for (const Candidate& pick : picks) {
      const int64_t slot = call_.out<int32_t>(images_ + 1)[0]++;
      call_.out<float>(0)[slot] = pick.score;
      store_box(pick.box, call_.out<float>(1) + slot * 4);
      if (images_ != kLabels) call_.out<int32_t>(kLabels)[slot] = pick.label;
      call_.out<int32_t>(images_)[slot] = static_cast<int32_t>(image);
    }
  }

 private:
  static constexpr size_t kLabels = 2;

  const Call& call_;
  size_t images_;
};

float decay_of(const KeepBoxes& op, float overlap) {
  if (op.decay == KeepBoxes::Decay::gaussian) return std::exp(-overlap * overlap / op.sigma);
  if (overlap < op.overlap) return 1;
  return op.decay == KeepBoxes::Decay::linear ? 1 - overlap : 0;
}

// Among the boxes from `first` up to `end`.
Candidates keep_in_image(const KeepBoxes& op, const Call& call, int64_t first, int64_t end,
                         Candidates room) {
  const auto survives = [&](float overlap, float& score) {
    call.poll();
    score *= decay_of(op, overlap);
    return score >= op.least_score;
  };
  const int64_t classes = call.input().shape[1];
  int64_t kept = 0;
  for (int32_t label = 1; label < classes; ++label) {
    int64_t count = 0;
    for (int64_t i = first * classes + label; i < end * classes; i += classes) {
      const float score = call.in<float>(KeepBoxes::kScores)[i];
      if (!(score > op.entry_score)) continue;
      room[kept + count++] = {box_at(call, KeepBoxes::kBoxes, i), score, label, i};
    }
    kept += pick_greedily(room.subspan(kept, count), op.most_per_image, survives);
  }
  const Candidates picks = best_candidates(room.first(kept), op.most_per_image);
  std::ranges::sort(picks, [](const Candidate& a, const Candidate& b) {
    return a.label != b.label ? a.label < b.label : Candidate::is_better(a, b);
  });
  return picks;
}

void compute(const KeepBoxes& op, const Call& call) {
  const PickList list(call);
  const Candidates room = call.scratch<Candidate>(call.output().elements());
  const auto* images = call.in<int32_t>(KeepBoxes::kImages);
  const int64_t boxes = call.input().shape[0];
  for (int64_t first = 0, end = 0; first < boxes; first = end) {
    while (end < boxes && images[end] == images[first]) ++end;
    list.append(keep_in_image(op, call, first, end, room), images[first]);
  }
}

// The anchors of one image with the best scores, moved.
Candidates candidates_in_image(const ProposeBoxes& op, const Call& call, int64_t image,
                               Candidates room) {
  const Shape& shape = call.input().shape;
  const float* size = call.in<float>(ProposeBoxes::kImageSizes) + image * 2;
  int64_t count = 0;
  for_each_position({shape[1], shape[2], shape[3]}, [&](int64_t i, const Coordinates& at) {
    const int64_t index = image * std::ssize(room) + i;
    const float score = call.in<float>(ProposeBoxes::kScores)[index];
    if (std::isnan(score)) return;
    const Box anchor = box_at(call, ProposeBoxes::kAnchors, at[2]);
    const float y = static_cast<float>(at[0]) * op.stride.y;
    const float x = static_cast<float>(at[1]) * op.stride.x;
    const Box placed{anchor.top + y, anchor.left + x, anchor.bottom + y, anchor.right + x};
    const float* delta = call.in<float>(ProposeBoxes::kDeltas) + index * 4;
    room[count++] = {moved_box(placed, delta, size), score, 0, index};
  });
  return best_candidates(room.first(count), op.most_candidates > 0 ? op.most_candidates : -1);
}

void compute(const ProposeBoxes& op, const Call& call) {
  const PickList list(call);
  const Candidates room = call.scratch<Candidate>(product(call.input().shape, 1));
  const auto is_small = [&](const Candidate& each) {
    return !(each.box.width() > op.least_size && each.box.height() > op.least_size);
  };
  const auto survives = [&](float overlap, float /*score*/) {
    call.poll();
    return overlap < op.overlap;
  };
  for (int64_t image = 0; image < call.input().shape[0]; ++image) {
    const Candidates best = candidates_in_image(op, call, image, room);
    const Candidates large(best.begin(), std::remove_if(best.begin(), best.end(), is_small));
    const int64_t limit = op.most_proposals > 0 ? op.most_proposals : -1;
    list.append(large.first(pick_greedily(large, limit, survives)), image);
  }
}

// In cells, from the centre of the first.
struct Peak {
  double y;
  double x;
  double height;
};

// Goes to where the quadratic through a cell's neighbours is level, but at most to their far edge.
// A neighbour beyond the map mirrors the one across.
Peak refined_peak(const Plane& plane, int64_t row, int64_t column, double flatness) {
  constexpr double kReach = 1.5;
  const auto mirror = [&](int64_t i) { return i == plane.width() ? i - 2 : std::abs(i); };
  const auto at = [&](int dy, int dx) -> double {
    return plane.at(mirror(row + dy), mirror(column + dx));
  };
  const Peak coarse{static_cast<double>(row), static_cast<double>(column), at(0, 0)};
  const double slope_x = (at(0, 1) - at(0, -1)) / 2;
  const double slope_y = (at(1, 0) - at(-1, 0)) / 2;
  const double xx = at(0, 1) + at(0, -1) - 2 * at(0, 0);
  const double yy = at(1, 0) + at(-1, 0) - 2 * at(0, 0);
  const double xy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4;
  const double determinant = xx * yy - xy * xy;
  if (std::abs(determinant) < flatness * (1 + xx * yy)) return coarse;
  double dx = (xy * slope_y - yy * slope_x) / determinant;
  double dy = (xy * slope_x - xx * slope_y) / determinant;
  const double shrink = kReach / std::max({kReach, std::abs(dx), std::abs(dy)});
  dx *= shrink;
  dy *= shrink;
  const double rise =
      slope_x * dx + slope_y * dy + (xx * dx * dx + yy * dy * dy) / 2 + xy * dx * dy;
  return {coarse.y + dy, coarse.x + dx, coarse.height + rise};
}

Peak highest_peak(const Plane& plane, double flatness) {
  const int64_t side = plane.width();
  int64_t best = 0;
  for (int64_t i = 1; i < side * side; ++i) {
    if (plane.at(i / side, i % side) > plane.at(best / side, best % side)) best = i;
  }
  return refined_peak(plane, best / side, best % side, flatness);
}

void compute(const FindKeypoints& op, const Call& call) {
  const auto side = static_cast<double>(call.input().shape[1]);
  for_each_position(call.output().shape, [&](int64_t i, const Coordinates& at) {
    const Box box = box_at(call, FindKeypoints::kBoxes, at[0]);
    const Peak peak = highest_peak(Plane(call, at[0], at[1]), op.flatness);
    call.out<float>(0)[i] = static_cast<float>(peak.height);
    float* point = call.out<float>(1) + i * 2;
    point[0] = static_cast<float>(box.left + (peak.x + 0.5) / side * box.width());
    point[1] = static_cast<float>(box.top + (peak.y + 0.5) / side * box.height());
  });
}

}  // namespace

void evaluate(const OneOf<RegionOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
