#include "results/drawing.h"

#include <stb_easy_font.h>

#include <algorithm>
#include <array>

#include "report/printable.h"

namespace plait::cli {
namespace {

using Colour = std::array<uint8_t, Picture::kChannels>;

// All light, for the black text on them.
constexpr Colour kClassColours[] = {{255, 214, 10},  {64, 224, 255}, {255, 130, 200},
                                    {110, 240, 110}, {255, 160, 70}, {185, 165, 255},
                                    {200, 255, 220}, {255, 120, 110}};
constexpr Colour kInk{0, 0, 0};

// In the font's dots.
constexpr int64_t kCaptionHeight = 12;
constexpr int64_t kCaptionMargin = 2;

// From its left and top up to, but without, its right and bottom.
struct Area {
  int64_t left;
  int64_t top;
  int64_t right;
  int64_t bottom;

  bool overlaps(const Area& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

Area area_of(const Edges& box) {
  const auto pixel = [](double edge) { return static_cast<int64_t>(edge); };
  return {pixel(std::min(box.left, box.right)), pixel(std::min(box.top, box.bottom)),
          pixel(std::max(box.left, box.right)), pixel(std::max(box.top, box.bottom))};
}

const Colour& colour_of(const Detection& detection) {
  return kClassColours[static_cast<size_t>(detection.class_index) % std::size(kClassColours)];
}

// The font has only ASCII.
std::string caption_of(const Detection& detection) {
  constexpr size_t kLongestLabel = 40;
  std::string text;
  for (std::string_view rest = detection.label; !rest.empty();) {
    if (text.size() == kLongestLabel) {
      text += "...";
      break;
    }
    const size_t length = printable_length(rest);
    text += length == 1 ? rest[0] : '?';
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return format("{} {:.2f}", text, detection.score);
}

// The rectangles that make up a line of text, in dots.
std::vector<Area> strokes_of(std::string text) {
  struct Corner {
    float x, y, z;
    uint8_t colour[4];
  };
  constexpr size_t kMostStrokesOfACharacter = 16;
  std::vector<std::array<Corner, 4>> quads(kMostStrokesOfACharacter * text.size());
  quads.resize(stb_easy_font_print(0, 0, text.data(), nullptr, quads.data(),
                                   static_cast<int>(quads.size() * sizeof(quads[0]))));
  std::vector<Area> strokes;
  strokes.reserve(quads.size());
  for (const auto& quad : quads)
    strokes.push_back(area_of({quad[0].x, quad[0].y, quad[2].x, quad[2].y}));
  return strokes;
}

class Painter {
 public:
  // Lines and text grow with the picture, so as to stay legible when it is fitted to a screen.
  explicit Painter(Picture& picture)
      : picture_(picture), dot_(1 + std::max(picture.width, picture.height) / 500) {}

  void draw_frame(const Detection& detection) {
    const auto [left, top, right, bottom] = area_of(detection.box);
    const int64_t line = dot_ + 1;
    for (const Area& side :
         {Area{left, top, right, top + line}, Area{left, bottom - line, right, bottom},
          Area{left, top, left + line, bottom}, Area{right - line, top, right, bottom}}) {
      fill(side, colour_of(detection));
    }
  }

  // Above the box, or else as high inside it as is free. Failing that, wherever the picture allows.
  Area place_caption(const Detection& detection, const std::vector<Area>& taken) const {
    const Area box = area_of(detection.box);
    const int64_t width =
        dot_ * (stb_easy_font_width(caption_of(detection).data()) + 2 * kCaptionMargin);
    const int64_t height = dot_ * kCaptionHeight;
    const int64_t left = std::max<int64_t>(0, std::min(box.left, picture_.width - width));
    const auto at = [&](int64_t top) { return Area{left, top, left + width, top + height}; };
    const int64_t highest = box.top >= height ? box.top - height : box.top;
    for (int64_t top = highest; top + height <= box.bottom; top += height) {
      const auto is_in_the_way = [&](const Area& other) { return at(top).overlaps(other); };
      if (std::ranges::none_of(taken, is_in_the_way)) return at(top);
    }
    return at(highest);
  }

  void draw_caption(const Detection& detection, const Area& place) {
    fill(place, colour_of(detection));
    const auto x = [&](int64_t dots) { return place.left + dot_ * (kCaptionMargin + dots); };
    const auto y = [&](int64_t dots) { return place.top + dot_ * (kCaptionMargin + dots); };
    for (const Area& stroke : strokes_of(caption_of(detection))) {
      fill({x(stroke.left), y(stroke.top), x(stroke.right), y(stroke.bottom)}, kInk);
    }
  }

 private:
  void fill(const Area& area, const Colour& colour) {
    const int64_t right = std::min(area.right, picture_.width);
    const int64_t bottom = std::min(area.bottom, picture_.height);
    for (int64_t y = std::max<int64_t>(area.top, 0); y < bottom; ++y) {
      for (int64_t x = std::max<int64_t>(area.left, 0); x < right; ++x) {
        std::ranges::copy(colour, &picture_.values[(y * picture_.width + x) * colour.size()]);
      }
    }
  }

  Picture& picture_;
  int64_t dot_;  // the side of one of the font's dots, in pixels
};

}  // namespace

void draw_detections(Picture& picture, const Detections& detections) {
  Painter painter(picture);
  std::vector<Area> places;
  places.reserve(detections.size());
  for (const Detection& each : detections) places.push_back(painter.place_caption(each, places));
  // The best end up on top, and no frame crosses a caption.
  for (size_t i = detections.size(); i-- > 0;) painter.draw_frame(detections[i]);
  for (size_t i = detections.size(); i-- > 0;) painter.draw_caption(detections[i], places[i]);
}

}  // namespace plait::cli
