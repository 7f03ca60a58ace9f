// Finds objects in NV12 frames from the standard input, with a detector that has SSD's outputs.
//
//   c++ -std=c++20 detect.cpp $(pkg-config --cflags --libs plait) -o detect
//   ffmpeg -i video.mp4 -f rawvideo -pix_fmt nv12 - | ./detect ssd.tflite 1920 1080
#include <cstdio>
#include <cstdlib>
#include <plait/plait.hpp>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("expected a model, a width and a height");
  plait::Session session{plait::Program(plait::Model::from_file(argv[1]))};
  const int width = std::stoi(argv[2]);
  const int height = std::stoi(argv[3]);
  std::vector<uint8_t> pixels(static_cast<size_t>(width) * height * 3 / 2);
  const plait::Frame frame{PLAIT_NV12, width, height, pixels.data(), pixels.size()};

  for (int number = 0; std::fread(pixels.data(), pixels.size(), 1, stdin) == 1; ++number) {
    const plait::Fit fit = session.bind_frame(0, frame, {PLAIT_LETTERBOX, PLAIT_NORMALIZE_SIGNED});
    session.run();
    const auto boxes = session.output(0).values<float>();  // each a top, left, bottom and right
    const auto classes = session.output(1).values<float>();
    const auto scores = session.output(2).values<float>();
    for (size_t i = 0; i < scores.size(); ++i) {
      if (scores[i] < 0.5F) continue;
      const auto edges = boxes.subspan(4 * i);
      const plait::Box box =
          fit.to_frame(plait::Box{edges[1], edges[0], edges[3], edges[2]}, PLAIT_FRACTIONS);
      std::printf("frame %d: class %.0f, score %.2f, at %.0f %.0f %.0f %.0f\n", number, classes[i],
                  scores[i], box.left, box.top, box.right, box.bottom);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "detect: %s\n", error.what());
  return EXIT_FAILURE;
}
