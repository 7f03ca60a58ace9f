#include "runtime/cache/graph_codec.h"

#include <gtest/gtest.h>

#include "graph/verify.h"
#include "runtime/cache/fields.h"
#include "support/random_nets.h"
#include "support/run.h"

namespace plait::test {
namespace {

TEST(GraphCodec, FindsEachFieldOfAStruct) {
  struct Sample {
    std::optional<float> first;
    int items[3];
    std::array<int, 2> more;
    std::string last;
  } sample;
  static_assert(std::tuple_size_v<decltype(fields_of(sample))> == 4);
  EXPECT_EQ(&std::get<3>(fields_of(sample)), &sample.last);
}

TEST(GraphCodec, KeepsWhatEveryOperationDoes) {
  for (const OperationSubject& subject : operation_subjects()) {
    const Net net = random_operation(subject, 1);
    const Model model = net.model();
    Constants constants;
    const std::string bytes = encode(model.graphs, constants);
    const Model copy = verified(with_graphs(model, decode(bytes, constants.all())));
    EXPECT_EQ(encode(copy.graphs, constants), bytes) << subject.name;
    Session session(compile(copy));
    EXPECT_EQ(faults(session, net), "") << subject.name;
  }
}

TEST(GraphCodec, RefusesBytesThatEndTooSoon) {
  Constants constants;
  const std::string bytes = encode(random_graph(DType::i8, 1).model().graphs, constants);
  for (size_t size = 0; size < bytes.size(); size += 37) {
    EXPECT_THROW(decode(bytes.substr(0, size), constants.all()), Error) << size;
  }
}

}  // namespace
}  // namespace plait::test
