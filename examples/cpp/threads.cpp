// Classifies two drawings at once with the bundled model: one Program, a Session for each thread.
//
//   c++ -std=c++20 threads.cpp $(pkg-config --cflags --libs plait) -o threads
//   ./threads ../demo/model.tflite
#include <algorithm>
#include <array>
#include <cstdlib>
#include <future>
#include <iostream>
#include <plait/plait.hpp>
#include <vector>

namespace {

constexpr int kSide = 32, kChannels = 3;
constexpr std::array kNames{"circle", "crescent", "cross", "square", "star", "triangle"};

// Whether a point, counted from the middle, is inside.
using Outline = bool (*)(int x, int y);
bool disc(int x, int y) { return x * x + y * y < 121; }
bool cross(int x, int y) {
  return std::min(std::abs(x), std::abs(y)) < 4 && std::max(std::abs(x), std::abs(y)) < 12;
}

std::vector<float> draw(Outline inside) {
  std::vector<float> pixels;
  for (int y = -kSide / 2; y < kSide / 2; ++y) {
    for (int x = -kSide / 2; x < kSide / 2; ++x) {
      pixels.insert(pixels.end(), kChannels, inside(x, y) ? 0.8F : -0.8F);
    }
  }
  return pixels;
}

const char* classify(const plait::Program& program, Outline outline) {
  const std::vector<float> pixels = draw(outline);
  plait::Session session(program);
  session.bind_input(0, pixels);
  session.run();
  const auto scores = session.output(0).values<float>();
  return kNames.at(std::ranges::max_element(scores) - scores.begin());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("expected the model's path");
  const plait::Program program(plait::Model::from_file(argv[1]),
                               plait::Options().set("threads", "1"));
  auto first = std::async(std::launch::async, classify, std::cref(program), disc);
  auto second = std::async(std::launch::async, classify, std::cref(program), cross);
  std::cout << first.get() << '\n' << second.get() << '\n';
} catch (const std::exception& error) {
  std::cerr << "threads: " << error.what() << '\n';
  return EXIT_FAILURE;
}
