// Writes one graph as a subgraph of the file.
#pragma once

#include "export/tflite/file_builder.h"
#include "graph/model.h"

namespace plait::writer {

struct Subgraph {
  Offset table;
  std::vector<int32_t> inputs;  // the file's numbers for those tensors
  std::vector<int32_t> outputs;
};

// The graph has been lowered. Each graph that it calls is the subgraph with that index.
Subgraph write_subgraph(FileBuilder& file, Graph graph, const std::string& name);

// Hands out names that differ, by numbering those that come again.
class UniqueNames {
 public:
  std::string claim(const std::string& wanted);

 private:
  std::map<std::string, int> repeats_;
};

}  // namespace plait::writer
