// A client that declares onert's internal functions as onert does, without C linkage.
#include <gtest/gtest.h>
#include <nnfw.h>

NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value);
NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value, size_t size);
NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size);
NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info,
                            const void** buffer);
NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* path);

namespace {

TEST(NnfwInternals, AnswerToTheirCxxNames) {
  nnfw_session* session = nullptr;
  ASSERT_EQ(nnfw_create_session(&session), NNFW_STATUS_NO_ERROR);
  EXPECT_EQ(nnfw_load_circle_from_buffer(session, nullptr, 1), NNFW_STATUS_UNEXPECTED_NULL);
  EXPECT_EQ(nnfw_load_model_from_file(session, PLAIT_DEMO_MODEL), NNFW_STATUS_NO_ERROR);
  char executor[16] = "";
  EXPECT_EQ(nnfw_set_config(session, "EXECUTOR", "Dataflow"), NNFW_STATUS_NO_ERROR);
  EXPECT_EQ(nnfw_get_config(session, "EXECUTOR", executor, sizeof executor), NNFW_STATUS_NO_ERROR);
  EXPECT_STREQ(executor, "Dataflow");
  EXPECT_EQ(nnfw_get_output(session, 0, nullptr, nullptr), NNFW_STATUS_INVALID_STATE);
  EXPECT_EQ(nnfw_train_export_circleplus(session, "unused"), NNFW_STATUS_INVALID_STATE);
  nnfw_close_session(session);
}

}  // namespace
