// The numbers of the fields that plait reads, by message. All others are skipped.
#pragma once

#include <cstdint>

namespace plait::onnx::schema {

namespace model {
enum Field : uint32_t {
  kIrVersion = 1,
  kProducer = 2,
  kProducerVersion = 3,
  kDomain = 4,
  kVersion = 5,
  kDescription = 6,
  kGraph = 7,
  kOpset = 8,
  kMetadata = 14,
  kFunction = 25,
};
}
namespace opset {
enum Field : uint32_t { kDomain = 1, kVersion = 2 };
}
namespace graph {
enum Field : uint32_t {
  kNode = 1,
  kName = 2,
  kInitializer = 5,
  kDescription = 10,
  kInput = 11,
  kOutput = 12,
  kValue = 13,
  kSparseInitializer = 15,
};
}
namespace function {
enum Field : uint32_t {
  kName = 1,
  kInput = 4,
  kOutput = 5,
  kNode = 7,
  kOpset = 9,
  kDomain = 10,
  kDefault = 11,
  kOverload = 13,
};
}
namespace node {
enum Field : uint32_t {
  kInput = 1,
  kOutput = 2,
  kType = 4,
  kAttribute = 5,
  kDomain = 7,
  kOverload = 8
};
}
namespace attribute {
enum Field : uint32_t {
  kName = 1,
  kReal = 2,
  kInteger = 3,
  kText = 4,
  kTensor = 5,
  kGraph = 6,
  kReals = 7,
  kIntegers = 8,
  kTexts = 9,
  kType = 14,
  kKind = 20,
  kReference = 21,
};
enum Kind : int32_t {
  kOneReal = 1,
  kOneInteger = 2,
  kOneText = 3,
  kOneTensor = 4,
  kManyReals = 6,
  kManyIntegers = 7,
  kManyTexts = 8,
};
}  // namespace attribute
namespace tensor {
enum Field : uint32_t {
  kDims = 1,
  kType = 2,
  kFloats = 4,
  kInt32s = 5,
  kInt64s = 7,
  kName = 8,
  kBytes = 9,
  kDoubles = 10,
  kUint64s = 11,
  kExternal = 13,
  kIsExternal = 14,
};
}
namespace entry {
enum Field : uint32_t { kKey = 1, kValue = 2 };
}
// A declaration nests five messages: value, type, tensor type, shape and dimension.
namespace value {
enum Field : uint32_t { kName = 1, kType = 2 };
}
namespace type {
enum Field : uint32_t { kTensor = 1 };
}
namespace tensor_type {
enum Field : uint32_t { kElement = 1, kShape = 2 };
}
namespace shape {
enum Field : uint32_t { kDimension = 1 };
}
namespace dimension {
enum Field : uint32_t { kLength = 1, kName = 2 };
}

}  // namespace plait::onnx::schema
