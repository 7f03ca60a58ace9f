#include "errors.h"
#include "handles.h"

using plait::guarded;
using plait::not_null;

plait_status plait_session_create(const plait_program* program, plait_session** session) {
  return guarded([&] {
    not_null(session, "session");
    const auto& compiled = not_null(program, "program")->program;
    *session = new plait_session{plait::Session(compiled),
                                 std::vector<plait_tensor>(compiled->graph().outputs.size())};
  });
}

void plait_session_destroy(plait_session* session) { delete session; }

plait_status plait_session_resize_input(plait_session* session, size_t index, const int64_t* dims,
                                        size_t rank) {
  return guarded([&] {
    if (rank > plait::kMaxRank) {
      plait::fail(plait::ErrorCode::invalid_argument, "the rank is {}; expected at most {}", rank,
                  plait::kMaxRank);
    }
    if (rank > 0) not_null(dims, "dims");
    not_null(session, "session")->session.resize_input(index, plait::Shape(dims, dims + rank));
  });
}

plait_status plait_session_bind_input(plait_session* session, size_t index, const void* data,
                                      size_t bytes) {
  return guarded([&] {
    if (bytes > 0) not_null(data, "data");
    not_null(session, "session")->session.bind_input(index, data, bytes);
  });
}

plait_status plait_session_bind_output(plait_session* session, size_t index, void* data,
                                       size_t capacity) {
  return guarded([&] { not_null(session, "session")->session.bind_output(index, data, capacity); });
}

plait_status plait_session_run(plait_session* session) {
  return guarded([&] {
    plait::Session& core = not_null(session, "session")->session;
    core.run();
    for (size_t i = 0; i < session->outputs.size(); ++i) {
      session->outputs[i] = {&core.output(i), core.output_bytes(i).data()};
    }
  });
}

const plait_tensor* plait_session_output(const plait_session* session, size_t index) {
  const bool exists =
      session != nullptr && session->session.has_outputs() && index < session->outputs.size();
  return exists ? &session->outputs[index] : nullptr;
}
