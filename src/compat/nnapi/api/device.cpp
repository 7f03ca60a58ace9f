#include "handles.h"

using namespace plait::nnapi;

int ANeuralNetworks_getDeviceCount(uint32_t* count) {
  return guarded(__func__, [&] { non_null(count, "numDevices") = all_devices().size(); });
}

int ANeuralNetworks_getDevice(uint32_t index, ANeuralNetworksDevice** device) {
  return guarded(__func__, [&] {
    non_null(device, "device") = nullptr;
    *device = &all_devices()[checked_index(index, all_devices().size(), "device")];
  });
}

int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name) {
  return guarded(__func__,
                 [&] { non_null(name, "name") = non_null(device, "device").name.c_str(); });
}

int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* device, const char** version) {
  return guarded(
      __func__, [&] { non_null(version, "version") = non_null(device, "device").version.c_str(); });
}

int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type) {
  return guarded(__func__, [&] { non_null(type, "type") = non_null(device, "device").type; });
}

int ANeuralNetworksDevice_getFeatureLevel(const ANeuralNetworksDevice* device, int64_t* level) {
  constexpr int64_t kApiLevel = 30;
  return guarded(__func__, [&] {
    non_null(device, "device");
    non_null(level, "featureLevel") = kApiLevel;
  });
}

int ANeuralNetworksDevice_wait(const ANeuralNetworksDevice* device) {
  return guarded(__func__, [&] { non_null(device, "device"); });
}
