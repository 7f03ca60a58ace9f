// Memory from a file, and from a description.
#include <sys/mman.h>
#include <unistd.h>

#include "client.h"

namespace nnapi_test {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

class File {
 public:
  explicit File(const Floats& values) : count_(values.size()) {
    EXPECT_EQ(write(descriptor_, values.data(), 4 * count_), 4 * count_);
  }
  File(const File&) = delete;
  ~File() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  // From the element `first` to the end.
  Memory map(int protection = kReadWrite, size_t first = 0) const {
    Memory memory;
    EXPECT_OK(ANeuralNetworksMemory_createFromFd(4 * (count_ - first), protection, descriptor_,
                                                 4 * first, memory.place()));
    return memory;
  }

  Floats values() const {
    Floats values(count_);
    EXPECT_EQ(pread(descriptor_, values.data(), 4 * count_, 0), 4 * count_);
    return values;
  }

 private:
  int descriptor_ = memfd_create("values", MFD_CLOEXEC);
  size_t count_;
};

TEST(FileMemory, HoldsConstantsInputsAndOutputs) {
  Model model;
  const uint32_t x = model.floats({2});
  const uint32_t addend = model.floats({2});
  // Both the file and the memory are gone after this line.
  EXPECT_OK(ANeuralNetworksModel_setOperandValueFromMemory(
      model, addend, File({0, 0, 10, 20}).map(PROT_READ, 1), 4, 8));
  model.finish({x}, {model.sum(x, addend, model.floats({2}))});

  const File file({1, 2, 0, 0, 9});
  Execution execution(compile(model));
  EXPECT_OK(ANeuralNetworksExecution_setInputFromMemory(execution, 0, nullptr, file.map(), 0, 8));
  EXPECT_OK(ANeuralNetworksExecution_setOutputFromMemory(execution, 0, nullptr, file.map(), 8, 8));
  EXPECT_OK(execution.compute());
  EXPECT_EQ(file.values(), (Floats{1, 2, 11, 22, 9}));
}

TEST(FileMemory, StaysWithinItsFileAndItsProtection) {
  const File file({1, 2});
  const auto map = [](int descriptor, size_t offset, size_t size) {
    return ANeuralNetworksMemory_createFromFd(size, PROT_READ, descriptor, offset,
                                              Memory().place());
  };
  EXPECT_CODE(BAD_DATA, map(-1, 0, 8));
  EXPECT_CODE(BAD_DATA, map(file.descriptor(), 0, 0));
  EXPECT_CODE(BAD_DATA, map(file.descriptor(), 4, 8));
  EXPECT_CODE(BAD_DATA, map(file.descriptor(), SIZE_MAX, 8));

  Execution execution(compile(doubler()));
  EXPECT_CODE(BAD_DATA,
              ANeuralNetworksExecution_setInputFromMemory(execution, 0, nullptr, file.map(), 4, 8));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_setInputFromMemory(execution, 0, nullptr,
                                                                    file.map(), SIZE_MAX - 3, 8));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_setInputFromMemory(execution, 0, nullptr,
                                                                    file.map(PROT_NONE), 0, 8));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_setOutputFromMemory(execution, 0, nullptr,
                                                                     file.map(PROT_READ), 0, 8));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksMemory_copy(file.map(), file.map(PROT_READ)));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksMemory_copy(file.map(), File({1}).map()));
}

TEST(FileMemory, IsUnmappableFromAPipeOrAHardwareBuffer) {
  int ends[2] = {};
  ASSERT_EQ(pipe(ends), 0);
  EXPECT_CODE(UNMAPPABLE,
              ANeuralNetworksMemory_createFromFd(8, PROT_READ, ends[0], 0, Memory().place()));
  for (const int end : ends) close(end);
  EXPECT_CODE(UNMAPPABLE, ANeuralNetworksMemory_createFromAHardwareBuffer(
                              reinterpret_cast<const AHardwareBuffer*>(ends), Memory().place()));
}

Description new_description() {
  Description description;
  EXPECT_OK(ANeuralNetworksMemoryDesc_create(description.place()));
  return description;
}

// For both the input and the output.
Memory described_for(const Compilation& compilation, const Dimensions& dimensions) {
  const Description description = new_description();
  EXPECT_OK(
      ANeuralNetworksMemoryDesc_setDimensions(description, dimensions.size(), dimensions.data()));
  EXPECT_OK(ANeuralNetworksMemoryDesc_addInputRole(description, compilation, 0, 1));
  EXPECT_OK(ANeuralNetworksMemoryDesc_addOutputRole(description, compilation, 0, 0.5F));
  EXPECT_OK(ANeuralNetworksMemoryDesc_finish(description));
  Memory memory;
  EXPECT_OK(ANeuralNetworksMemory_createFromDesc(description, memory.place()));
  return memory;
}

TEST(DescribedMemory, CarriesATensorBetweenExecutions) {
  const Compilation compilation = compile(doubler({0}));
  const Memory a = described_for(compilation, {3});
  const Memory b = described_for(compilation, {3});
  const auto execute = [&](const Memory& from, const Memory& to) {
    Execution execution(compilation);
    EXPECT_OK(ANeuralNetworksExecution_setInputFromMemory(execution, 0, nullptr, from, 0, 0));
    EXPECT_OK(ANeuralNetworksExecution_setOutputFromMemory(execution, 0, nullptr, to, 0, 0));
    return execution.compute();
  };
  const File file({1, 2, 3});
  EXPECT_CODE(OP_FAILED, execute(a, b)) << "nothing has written it";
  EXPECT_CODE(BAD_DATA, ANeuralNetworksMemory_copy(b, file.map()));
  EXPECT_OK(ANeuralNetworksMemory_copy(file.map(), a));
  EXPECT_OK(execute(a, b));
  EXPECT_OK(execute(b, a));
  EXPECT_OK(ANeuralNetworksMemory_copy(a, file.map()));
  EXPECT_EQ(file.values(), (Floats{4, 8, 12}));
}

TEST(DescribedMemory, ServesOnlyItsRoles) {
  const Compilation compilation = compile(doubler());
  const Memory memory = described_for(compilation, {});
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_setInputFromMemory(Execution(compilation), 0,
                                                                    nullptr, memory, 0, 8));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_setInputFromMemory(Execution(compile(doubler())),
                                                                    0, nullptr, memory, 0, 0));
  Model model;
  EXPECT_CODE(BAD_DATA, ANeuralNetworksModel_setOperandValueFromMemory(model, model.floats({2}),
                                                                       memory, 0, 8));
}

TEST(Descriptions, FollowTheirStatesAndMustAgree) {
  const Compilation compilation = compile(doubler({0, 2}));
  const Description description = new_description();
  const uint32_t wrong[] = {1, 3};
  EXPECT_CODE(BAD_DATA, ANeuralNetworksMemoryDesc_finish(description));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksMemory_createFromDesc(description, Memory().place()));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksMemoryDesc_addInputRole(description, compilation, 1, 1));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksMemoryDesc_addInputRole(description, compilation, 0, 0));
  EXPECT_OK(ANeuralNetworksMemoryDesc_addInputRole(description, compilation, 0, 1));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksMemoryDesc_addInputRole(description, compilation, 0, 1));
  EXPECT_CODE(BAD_DATA,
              ANeuralNetworksMemoryDesc_addOutputRole(description, compile(doubler()), 0, 1));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksMemoryDesc_setDimensions(description, 2, wrong));
  EXPECT_OK(ANeuralNetworksMemoryDesc_finish(description));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksMemoryDesc_addOutputRole(description, compilation, 0, 1));
  EXPECT_CODE(OP_FAILED, ANeuralNetworksMemory_createFromDesc(description, Memory().place()));
}

}  // namespace
}  // namespace nnapi_test
