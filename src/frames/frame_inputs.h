// The inputs of a Session that are fed with frames, and the memory that they are bound to.
#pragma once

#include <map>

#include "frames/converter.h"
#include "runtime/session.h"

namespace plait::frames {

// Serves one Session, and must last as long as that runs on what was bound here.
class FrameInputs {
 public:
  // Means what plait_session_bind_frame does.
  Fit bind(Session& session, size_t index, const plait_frame& frame,
           const plait_frame_options& options);

 private:
  struct Input {
    explicit Input(const MemoryBudget& memory) : converter(memory) {}

    Converter converter;
    ChargedBytes elements;
    // The input's shape before frames resized it, so that its open sides stay open, and after.
    Shape own_shape;
    Shape fitted_shape;
  };

  // By the Session's description, of which each signature has its own.
  std::map<const Tensor*, Input> inputs_;
};

}  // namespace plait::frames
