// plait's back ends, as a client's devices.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compat/neurun/settings.h"
#include "compat/nnapi/translate/definition.h"
#include "plait/compat/NeuralNetworks.h"

struct ANeuralNetworksDevice {
  std::string backend;
  std::string name;
  std::string version;
  DeviceTypeCode type;
};

namespace plait {
class Program;
}  // namespace plait

namespace plait::nnapi {

// The back ends that can start. The first call tries each.
std::span<ANeuralNetworksDevice> all_devices();

// The devices that a client chose.
class Selection {
 public:
  explicit Selection(std::span<const ANeuralNetworksDevice* const> devices);

  size_t size() const { return backends_.size(); }
  // Replaces whatever the settings say about where operations go.
  void impose_on(neurun::Settings& settings) const;
  // Throws if the program needs another device.
  void require_enough_for(const Program& program) const;
  // For each call.
  std::vector<bool> supported_calls(const Definition& definition) const;

 private:
  std::vector<std::string> backends_;  // in order of preference
};

}  // namespace plait::nnapi
