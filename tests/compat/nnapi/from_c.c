/* The headers are C, and their structs are laid out as Android's are. */
#include <NeuralNetworksEx.h>

#define EXPECT_AT_COMPILE_TIME(name, condition) typedef char name[(condition) ? 1 : -1]

#if UINTPTR_MAX > UINT32_MAX
EXPECT_AT_COMPILE_TIME(type_size, sizeof(ANeuralNetworksOperandType) == 24);
EXPECT_AT_COMPILE_TIME(type_dimensions, offsetof(ANeuralNetworksOperandType, dimensions) == 8);
EXPECT_AT_COMPILE_TIME(type_scale, offsetof(ANeuralNetworksOperandType, scale) == 16);
EXPECT_AT_COMPILE_TIME(params_size, sizeof(ANeuralNetworksSymmPerChannelQuantParams) == 16);
#endif
EXPECT_AT_COMPILE_TIME(last_operation, ANEURALNETWORKS_RANK == 101);
EXPECT_AT_COMPILE_TIME(last_extension, ANEURALNETWORKS_LESS_EX == 50025);
