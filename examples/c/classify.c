/* Draws a disc, and prints what the bundled classifier takes it for.
 *
 *   cc classify.c $(pkg-config --cflags --libs plait) -o classify
 *   ./classify ../demo/model.tflite */
#include <plait/plait.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSide = 32, kRadius = 11, kChannels = 3, kClasses = 6 };

static const char* const kNames[kClasses] = {"circle", "crescent", "cross",
                                             "square", "star",     "triangle"};

static void check(plait_status status) {
  if (status == PLAIT_OK) return;
  fprintf(stderr, "classify: %s\n", plait_last_error());
  exit(EXIT_FAILURE);
}

static void draw_disc(float pixels[kSide][kSide][kChannels]) {
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const int dx = x - kSide / 2, dy = y - kSide / 2;
      const float shade = dx * dx + dy * dy < kRadius * kRadius ? 0.8F : -0.8F;
      for (int channel = 0; channel < kChannels; ++channel) pixels[y][x][channel] = shade;
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: classify MODEL\n", stderr);
    return EXIT_FAILURE;
  }
  plait_model* model = NULL;
  plait_program* program = NULL;
  plait_session* session = NULL;
  check(plait_model_load_file(argv[1], &model));
  check(plait_program_create(model, NULL, &program));
  check(plait_session_create(program, &session));

  float pixels[kSide][kSide][kChannels];
  float scores[kClasses] = {0};
  draw_disc(pixels);
  check(plait_session_bind_input(session, 0, pixels, sizeof pixels));
  check(plait_session_bind_output(session, 0, scores, sizeof scores));
  check(plait_session_run(session));

  int best = 0;
  for (int i = 1; i < kClasses; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("%s %.2f\n", kNames[best], scores[best]);

  plait_session_destroy(session);
  plait_program_destroy(program);
  plait_model_destroy(model);
  return EXIT_SUCCESS;
}
