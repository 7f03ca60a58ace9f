#include "handles.h"

using namespace plait::nnapi;

namespace {

// Hints are checked, and then have no effect.
const Compilation& taking_hints(ANeuralNetworksCompilation* handle) {
  const Compilation& compilation = *non_null(handle, "compilation").body;
  compilation.require_unfinished();
  return compilation;
}

}  // namespace

int ANeuralNetworksCompilation_create(ANeuralNetworksModel* model,
                                      ANeuralNetworksCompilation** compilation) {
  return create(__func__, compilation, [&] {
    return std::make_shared<Compilation>(non_null(model, "model").draft.finished());
  });
}

int ANeuralNetworksCompilation_createForDevices(ANeuralNetworksModel* model,
                                                const ANeuralNetworksDevice* const* devices,
                                                uint32_t count,
                                                ANeuralNetworksCompilation** compilation) {
  return create(__func__, compilation, [&] {
    const Draft& draft = non_null(model, "model").draft;
    const Selection selection = selection_of(devices, count);
    return std::make_shared<Compilation>(draft.finished(), selection);
  });
}

int ANeuralNetworksCompilation_setPreference(ANeuralNetworksCompilation* compilation,
                                             int32_t preference) {
  return guarded(__func__, [&] {
    taking_hints(compilation);
    checked_index(preference, ANEURALNETWORKS_PREFER_SUSTAINED_SPEED + 1, "preference");
  });
}

int ANeuralNetworksCompilation_setPriority(ANeuralNetworksCompilation* compilation, int priority) {
  return guarded(__func__, [&] {
    taking_hints(compilation);
    require_data(priority == ANEURALNETWORKS_PRIORITY_LOW ||
                     priority == ANEURALNETWORKS_PRIORITY_MEDIUM ||
                     priority == ANEURALNETWORKS_PRIORITY_HIGH,
                 "there is no priority {}", priority);
  });
}

int ANeuralNetworksCompilation_setCaching(ANeuralNetworksCompilation* compilation,
                                          const char* folder, const uint8_t* token) {
  return guarded(__func__, [&] {
    non_null(folder, "cacheDir");
    non_null(token, "token");
    taking_hints(compilation);
  });
}

int ANeuralNetworksCompilation_setTimeout(ANeuralNetworksCompilation* compilation,
                                          uint64_t /*duration*/) {
  return guarded(__func__, [&] { taking_hints(compilation).require_one_device("a timeout"); });
}

int ANeuralNetworksCompilation_finish(ANeuralNetworksCompilation* compilation) {
  return guarded(__func__, [&] { non_null(compilation, "compilation").body->finish(); });
}

void ANeuralNetworksCompilation_free(ANeuralNetworksCompilation* compilation) {
  delete compilation;
}

int ANeuralNetworksBurst_create(ANeuralNetworksCompilation* compilation,
                                ANeuralNetworksBurst** burst) {
  return create(__func__, burst, [&] {
    non_null(compilation, "compilation").body->require_finished();
    return compilation->body;
  });
}

void ANeuralNetworksBurst_free(ANeuralNetworksBurst* burst) { delete burst; }
