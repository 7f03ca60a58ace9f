#include "session.h"
#include "tensor_info.h"

using namespace plait;
using namespace plait::nnfw;

namespace {

void give_batch(Input& port, const void* data, const nnfw_tensorinfo* info) {
  not_null(data, "buffer");
  if (info != nullptr && bytes_of(*info) != port.tensor.bytes()) {
    fail(ErrorCode::invalid_argument, "'{}' is {} and takes {} bytes, but `info` describes {}",
         port.tensor.name, port.tensor, port.tensor.bytes(), bytes_of(*info));
  }
  port.set_bytes(data, port.tensor.bytes());
}

}  // namespace

NNFW_STATUS nnfw_train_get_traininfo(nnfw_session* session, nnfw_train_info* info) {
  return in_state(__func__, session, kHasModel, [&] {
    not_null(info, "info");
    *info = session->train_settings().info(session->operator_count());
    if (info->num_of_trainable_ops != NNFW_TRAIN_TRAINABLE_INCORRECT_STATE) return;
    throw StatusError(NNFW_STATUS_INVALID_STATE,
                      "the operators that learn are not the last ones, so no count describes them");
  });
}

NNFW_STATUS nnfw_train_set_traininfo(nnfw_session* session, const nnfw_train_info* info) {
  return in_state(__func__, session, kLoaded, [&] {
    session->set_train_settings(
        TrainSettings::from(*not_null(info, "info"), session->operator_count()));
  });
}

NNFW_STATUS nnfw_train_prepare(nnfw_session* session) {
  return in_state(__func__, session, kLoaded, [&] { session->prepare_training(); });
}

NNFW_STATUS nnfw_train_input_tensorinfo(nnfw_session* session, uint32_t index,
                                        nnfw_tensorinfo* info) {
  return in_state(__func__, session, kTraining, [&] {
    not_null(info, "info");
    *info = tensor_info(session->ports().input(index).tensor);
  });
}

NNFW_STATUS nnfw_train_expected_tensorinfo(nnfw_session* session, uint32_t index,
                                           nnfw_tensorinfo* info) {
  return in_state(__func__, session, kTraining, [&] {
    not_null(info, "info");
    *info = tensor_info(session->training().expected(index).tensor);
  });
}

NNFW_STATUS nnfw_train_set_input(nnfw_session* session, uint32_t index, const void* input,
                                 const nnfw_tensorinfo* info) {
  return in_state(__func__, session, kTraining,
                  [&] { give_batch(session->ports().input(index), input, info); });
}

NNFW_STATUS nnfw_train_set_expected(nnfw_session* session, uint32_t index, const void* expected,
                                    const nnfw_tensorinfo* info) {
  return in_state(__func__, session, kTraining,
                  [&] { give_batch(session->training().expected(index), expected, info); });
}

NNFW_STATUS nnfw_train_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE /*type*/,
                                  void* buffer, size_t length) {
  return in_state(__func__, session, kTraining,
                  [&] { session->ports().output(index).set_bytes(buffer, length); });
}

NNFW_STATUS nnfw_train(nnfw_session* session, bool update_weights) {
  return in_state(__func__, session, kTraining, [&] { session->train(update_weights); });
}

NNFW_STATUS nnfw_train_get_loss(nnfw_session* session, uint32_t index, float* loss) {
  return in_state(__func__, session, kTrained,
                  [&] { *not_null(loss, "loss") = session->training().loss(index); });
}

NNFW_STATUS nnfw_train_export_circle(nnfw_session* session, const char* path) {
  return in_state(__func__, session, kTrained, [&] {
    session->training().export_model(not_null(path, "path"), /*with_settings=*/false);
  });
}

NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* path) {
  return in_state(__func__, session, kTraining, [&] {
    session->training().export_model(not_null(path, "path"), /*with_settings=*/true);
  });
}

NNFW_STATUS nnfw_train_export_checkpoint(nnfw_session* session, const char* path) {
  return in_state(__func__, session, kTrained,
                  [&] { session->training().export_checkpoint(not_null(path, "path")); });
}

NNFW_STATUS nnfw_train_import_checkpoint(nnfw_session* session, const char* path) {
  return in_state(__func__, session, kTraining,
                  [&] { session->training().import_checkpoint(not_null(path, "path")); });
}
