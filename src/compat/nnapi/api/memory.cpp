#include "handles.h"

using namespace plait::nnapi;

namespace {

Describer& describer_of(ANeuralNetworksMemoryDesc* desc) {
  return non_null(desc, "desc").describer;
}

}  // namespace

int ANeuralNetworksMemory_createFromFd(size_t size, int protect, int fd, size_t offset,
                                       ANeuralNetworksMemory** memory) {
  return create(__func__, memory,
                [&] { return std::make_shared<Memory>(fd, offset, size, protect); });
}

int ANeuralNetworksMemory_createFromAHardwareBuffer(const AHardwareBuffer* buffer,
                                                    ANeuralNetworksMemory** memory) {
  return create(__func__, memory, [&]() -> std::shared_ptr<Memory> {
    non_null(buffer, "ahwb");
    throw Failure(ANEURALNETWORKS_UNMAPPABLE,
                  "hardware buffers exist only on Android; use a file descriptor");
  });
}

int ANeuralNetworksMemory_createFromDesc(const ANeuralNetworksMemoryDesc* desc,
                                         ANeuralNetworksMemory** memory) {
  return create(__func__, memory, [&] {
    return std::make_shared<Memory>(non_null(desc, "desc").describer.finished());
  });
}

int ANeuralNetworksMemory_copy(const ANeuralNetworksMemory* src, const ANeuralNetworksMemory* dst) {
  return guarded(__func__,
                 [&] { non_null(dst, "dst").body->copy_from(*non_null(src, "src").body); });
}

void ANeuralNetworksMemory_free(ANeuralNetworksMemory* memory) { delete memory; }

int ANeuralNetworksMemoryDesc_create(ANeuralNetworksMemoryDesc** desc) {
  return create(__func__, desc, [] { return Describer(); });
}

int ANeuralNetworksMemoryDesc_addInputRole(ANeuralNetworksMemoryDesc* desc,
                                           const ANeuralNetworksCompilation* compilation,
                                           uint32_t index, float frequency) {
  return guarded(__func__, [&] {
    describer_of(desc).add_role(non_null(compilation, "compilation").body, Side::input, index,
                                frequency);
  });
}

int ANeuralNetworksMemoryDesc_addOutputRole(ANeuralNetworksMemoryDesc* desc,
                                            const ANeuralNetworksCompilation* compilation,
                                            uint32_t index, float frequency) {
  return guarded(__func__, [&] {
    describer_of(desc).add_role(non_null(compilation, "compilation").body, Side::output, index,
                                frequency);
  });
}

int ANeuralNetworksMemoryDesc_setDimensions(ANeuralNetworksMemoryDesc* desc, uint32_t rank,
                                            const uint32_t* dimensions) {
  return guarded(__func__, [&] {
    describer_of(desc).set_dimensions(array_of(dimensions, rank, "dimensions"));
  });
}

int ANeuralNetworksMemoryDesc_finish(ANeuralNetworksMemoryDesc* desc) {
  return guarded(__func__, [&] { describer_of(desc).finish(); });
}

void ANeuralNetworksMemoryDesc_free(ANeuralNetworksMemoryDesc* desc) { delete desc; }
