#include <gtest/gtest.h>

#include "import/nnpackage/manifest.h"

namespace plait::nnpackage {
namespace {

TEST(PackageSettings, ReadTheSameHoweverTheyAreSaved) {
  const PackageSettings expected = {{"BACKENDS", "opencl;cpu"}, {"OP_BACKEND_MAP", "0=cpu"}};
  for (const char* saved : {
           "BACKENDS=opencl;cpu\nOP_BACKEND_MAP=0=cpu\n",
           "\xef\xbb\xbf"
           "BACKENDS=opencl;cpu\r\n\r\nOP_BACKEND_MAP=0=cpu",
           "# A=b\n\tbackends = \"opencl;cpu\"  # in order\rOp_Backend_Map\t=0=cpu \n",
       }) {
    EXPECT_EQ(parse_settings(saved), expected) << saved;
  }
}

}  // namespace
}  // namespace plait::nnpackage
