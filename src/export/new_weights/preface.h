// New FlatBuffer objects, to go in front of an old file's bytes. Offsets point forwards, so they
// can refer to all the old objects, and whatever those hold survives, known to plait or not.
#pragma once

#include <flatbuffers/flatbuffer_builder.h>

#include <initializer_list>

#include "import/flatbuffer.h"

namespace plait {

class Preface {
 public:
  using Ref = flatbuffers::Offset<void>;  // 0 for none

  struct Link {
    int slot;
    Ref target;
  };
  struct Number {
    int slot;
    uint32_t value;  // serves for a narrower field too, since the low bytes come first
  };

  // The old objects lie within the first `old_bytes`. `data_bytes` is all that `data` will get.
  Preface(size_t old_bytes, size_t data_bytes);

  // By its position in the old file.
  Ref old(size_t position) const;
  std::vector<Ref> old(const flat::Tables& tables) const;

  Ref data(std::string_view bytes);
  Ref text(const std::string& text);
  Ref list(const std::vector<Ref>& items);
  Ref table(const std::vector<Link>& links, std::initializer_list<Number> numbers = {});

  // Its size keeps the old bytes as aligned as they were.
  std::string_view finish(Ref root, const char* identifier);

 private:
  flatbuffers::FlatBufferBuilder builder_;
  size_t reach_;  // to the builder, the old bytes are this much padding
};

}  // namespace plait
