#include "errors.h"
#include "handles.h"

using plait::guarded;
using plait::not_null;

plait_status plait_options_create(plait_options** options) {
  return guarded([&] {
    not_null(options, "options");
    *options = new plait_options();
  });
}

plait_status plait_options_set(plait_options* options, const char* key, const char* value) {
  return guarded([&] {
    plait::set_option(not_null(options, "options")->options, not_null(key, "key"),
                      not_null(value, "value"));
  });
}

void plait_options_destroy(plait_options* options) { delete options; }

plait_status plait_program_create(const plait_model* model, const plait_options* options,
                                  plait_program** program) {
  return guarded([&] {
    not_null(program, "program");
    const plait::Options chosen = options != nullptr ? options->options : plait::Options();
    *program = new plait_program{plait::compile(not_null(model, "model")->model, chosen)};
  });
}

void plait_program_destroy(plait_program* program) { delete program; }

void plait_program_release_memory(const plait_program* program) {
  if (program != nullptr) program->program->release_memory();
}
