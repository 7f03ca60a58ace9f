// A package's two text files: its MANIFEST and its settings.
#pragma once

#include "import/package.h"

namespace plait::nnpackage {

// An input or an output of one of the models.
struct Port {
  size_t model = 0;
  size_t index = 0;
};

// As the MANIFEST spells it, such as "1:0:2".
std::string to_string(const Port& port);

struct Connection {
  Port from;  // an output
  Port to;    // an input
};

struct Manifest {
  std::vector<std::string> models;  // paths within the package
  std::string settings;             // one more, or empty
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Connection> connections;

  bool has_wiring() const { return !inputs.empty() || !outputs.empty() || !connections.empty(); }
};

Manifest parse_manifest(std::string_view saved);
PackageSettings parse_settings(std::string_view saved);

}  // namespace plait::nnpackage
