// A C++20 wrapper over plait.h, which says what each call does: handles own, and failures throw.
//
//   plait::Session session(plait::Program(plait::Model::from_file("model.tflite")));
//   session.bind_input(0, pixels);
//   session.run();
//   std::span<const float> scores = session.output(0).values<float>();
#ifndef PLAIT_PLAIT_HPP
#define PLAIT_PLAIT_HPP

#include <complex>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "plait/frame.hpp"
#include "plait/plait.h"

// The inline namespace keeps these names apart from the library's inner ones.
namespace plait {
inline namespace v0 {

class Error : public std::runtime_error {
 public:
  Error(plait_status status, const char* message) : std::runtime_error(message), status_(status) {}

  plait_status status() const { return status_; }

 private:
  plait_status status_;
};

namespace detail {

inline void check(plait_status status) {
  if (status != PLAIT_OK) throw Error(status, plait_last_error());
}

template <class T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

template <class T, class Create, class... Args>
Handle<T> make(Create create, void (*destroy)(T*), Args... args) {
  T* handle = nullptr;
  check(create(args..., &handle));
  return {handle, destroy};
}

inline std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> starts(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) starts[i] = texts[i].c_str();
  return starts;
}

template <class T>
constexpr bool holds(plait_dtype dtype) {
  switch (dtype) {
    case PLAIT_FLOAT32: return std::is_same_v<T, float>;
    case PLAIT_UINT32: return std::is_same_v<T, uint32_t>;
    case PLAIT_UINT64: return std::is_same_v<T, uint64_t>;
    case PLAIT_FLOAT64: return std::is_same_v<T, double>;
    case PLAIT_COMPLEX64: return std::is_same_v<T, std::complex<float>>;
    case PLAIT_UINT16:
    case PLAIT_BFLOAT16:
    case PLAIT_FLOAT16: return std::is_same_v<T, uint16_t>;
    case PLAIT_INT8: return std::is_same_v<T, int8_t>;
    case PLAIT_INT16: return std::is_same_v<T, int16_t>;
    case PLAIT_INT32: return std::is_same_v<T, int32_t>;
    case PLAIT_INT64: return std::is_same_v<T, int64_t>;
    case PLAIT_UINT8:
    case PLAIT_BOOL: return std::is_same_v<T, uint8_t>;
  }
  return false;
}

// The element types of a model's inputs and outputs.
struct Types {
  std::vector<plait_dtype> inputs;
  std::vector<plait_dtype> outputs;
};

// The C API sees only a count of bytes, which int8 for uint8, or int32 for float, would match.
template <class T>
void check_elements(const char* kind, const std::vector<plait_dtype>& types, size_t index) {
  if (std::is_same_v<T, std::byte> || index >= types.size() || holds<T>(types[index])) return;
  const std::string tensor = std::string(kind) + " " + std::to_string(index);
  throw Error(PLAIT_INVALID_ARGUMENT,
              ("the elements of " + tensor + " are of another type than the array's").c_str());
}

// Contiguous elements that outlive the call: a temporary vector is not one.
template <class Range>
concept Array = std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range>;

}  // namespace detail

// A view that is valid as long as the plait_tensor is.
class Tensor {
 public:
  explicit Tensor(const plait_tensor* tensor) : tensor_(tensor) {
    if (tensor == nullptr) {
      throw Error(PLAIT_INVALID_ARGUMENT, "no such tensor: a wrong index, or no successful run");
    }
  }

  std::string_view name() const { return plait_tensor_name(tensor_); }
  plait_dtype dtype() const { return plait_tensor_dtype(tensor_); }
  std::span<const int64_t> shape() const {
    return {plait_tensor_dims(tensor_), plait_tensor_rank(tensor_)};
  }
  bool is_open(size_t axis) const { return plait_tensor_dim_is_open(tensor_, axis) != 0; }
  std::string_view dim_name(size_t axis) const { return plait_tensor_dim_name(tensor_, axis); }
  size_t bytes() const { return plait_tensor_bytes(tensor_); }
  float scale() const { return plait_tensor_scale(tensor_); }
  int32_t zero_point() const { return plait_tensor_zero_point(tensor_); }

  // An output's elements. Float16 is read as uint16_t, and bool as uint8_t.
  template <class T>
  std::span<const T> values() const {
    if (!detail::holds<T>(dtype())) {
      throw Error(PLAIT_INVALID_ARGUMENT, "the tensor's elements are of another type");
    }
    const auto* data = static_cast<const T*>(plait_tensor_data(tensor_));
    if (data == nullptr && bytes() > 0) {
      throw Error(PLAIT_INVALID_ARGUMENT, "only the outputs of a session have elements");
    }
    return {data, bytes() / sizeof(T)};
  }

 private:
  const plait_tensor* tensor_;
};

struct Ports {
  std::vector<std::string> overrides = {};
  std::vector<std::string> outputs = {};
};

class Model {
 public:
  static Model from_file(const std::string& path,
                         plait_external_data allowed = PLAIT_EXTERNAL_DATA_OWN) {
    return Model(
        detail::make(plait_model_load_file_allowing, plait_model_destroy, path.c_str(), allowed));
  }
  static Model from_memory(const void* data, size_t bytes) {
    return Model(detail::make(plait_model_load_memory, plait_model_destroy, data, bytes));
  }

  size_t input_count() const { return plait_model_input_count(get()); }
  size_t output_count() const { return plait_model_output_count(get()); }
  Tensor input(size_t index) const { return Tensor(plait_model_input(get(), index)); }
  Tensor output(size_t index) const { return Tensor(plait_model_output(get(), index)); }
  std::vector<std::string_view> signatures() const {
    std::vector<std::string_view> keys(plait_model_signature_count(get()));
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = plait_model_signature_key(get(), i);
    return keys;
  }
  std::vector<Tensor> overridable() const {
    std::vector<Tensor> tensors;
    while (const plait_tensor* next = plait_model_overridable(get(), tensors.size()))
      tensors.emplace_back(next);
    return tensors;
  }
  std::map<std::string_view, std::string_view> metadata() const {
    std::map<std::string_view, std::string_view> entries;
    for (size_t i = 0; const char* key = plait_model_metadata_key(get(), i); ++i)
      entries[key] = text(plait_model_metadata, key);
    return entries;
  }
  // Empty if the file does not say.
  std::string_view provenance(const std::string& key) const {
    return text(plait_model_provenance, key.c_str());
  }
  const plait_model* get() const { return handle_.get(); }

  Model with_ports(const Ports& ports) const {
    const std::vector overrides = detail::c_strings(ports.overrides);
    const std::vector outputs = detail::c_strings(ports.outputs);
    return Model(detail::make(plait_model_with_ports, plait_model_destroy, get(), overrides.data(),
                              overrides.size(), outputs.data(), outputs.size()));
  }

  void add_custom_op(const plait_custom_op& op) {
    detail::check(plait_model_add_custom_op(handle_.get(), &op));
  }
  void load_custom_ops(const std::string& library) {
    detail::check(plait_model_load_custom_ops(handle_.get(), library.c_str()));
  }

 private:
  explicit Model(detail::Handle<plait_model> handle) : handle_(std::move(handle)) {}

  std::string_view text(decltype(&plait_model_metadata) find, const char* key) const {
    size_t bytes = 0;
    const char* start = find(get(), key, &bytes);
    return {start, bytes};
  }

  detail::Handle<plait_model> handle_;
};

class Options {
 public:
  Options& set(const std::string& key, const std::string& value) {
    detail::check(plait_options_set(handle_.get(), key.c_str(), value.c_str()));
    return *this;
  }
  const plait_options* get() const { return handle_.get(); }

 private:
  detail::Handle<plait_options> handle_ = detail::make(plait_options_create, plait_options_destroy);
};

class Program {
 public:
  explicit Program(const Model& model, const Options& options = Options())
      : handle_(
            detail::make(plait_program_create, plait_program_destroy, model.get(), options.get())) {
    for (size_t i = 0; i < model.input_count(); ++i)
      types_.inputs.push_back(model.input(i).dtype());
    for (size_t i = 0; i < model.output_count(); ++i) {
      types_.outputs.push_back(model.output(i).dtype());
    }
  }

  void release_memory() const { plait_program_release_memory(get()); }
  const plait_program* get() const { return handle_.get(); }

 private:
  friend class Session;

  detail::Handle<plait_program> handle_;
  detail::Types types_;
};

class Session {
 public:
  explicit Session(const Program& program)
      : handle_(detail::make(plait_session_create, plait_session_destroy, program.get())),
        types_(program.types_) {}

  void select_signature(const std::string& key) {
    detail::check(plait_session_select_signature(get(), key.c_str()));
  }
  size_t input_count() const { return plait_session_input_count(handle_.get()); }
  size_t output_count() const { return plait_session_output_count(handle_.get()); }
  Tensor input(size_t index) const { return Tensor(plait_session_input(handle_.get(), index)); }
  size_t find_input(const std::string& name) const { return find(plait_session_find_input, name); }
  size_t find_output(const std::string& name) const {
    return find(plait_session_find_output, name);
  }

  void resize_input(size_t index, std::span<const int64_t> shape) {
    detail::check(plait_session_resize_input(get(), index, shape.data(), shape.size()));
  }

  // Neither copies: the array must last as long as it is bound. Its elements are of the tensor's
  // type, as in Tensor::values, or std::byte.
  template <detail::Array Range>
  void bind_input(size_t index, Range&& array) {
    const std::span values(array);
    detail::check_elements<std::ranges::range_value_t<Range>>("input", types_.inputs, index);
    detail::check(plait_session_bind_input(get(), index, values.data(), values.size_bytes()));
  }
  template <detail::Array Range>
  void bind_output(size_t index, Range&& array) {
    const std::span values(array);
    detail::check_elements<std::ranges::range_value_t<Range>>("output", types_.outputs, index);
    detail::check(plait_session_bind_output(get(), index, values.data(), values.size_bytes()));
  }
  // Converts the frame, which is not needed afterwards.
  Fit bind_frame(size_t index, const Frame& frame, const FrameOptions& options = {}) {
    Fit fit{};
    detail::check(plait_session_bind_frame(get(), index, &frame, &options, &fit));
    return fit;
  }
  // For memory on the GPU. `count` is of elements.
  template <class T>
  void bind_device_input(size_t index, const T* address, size_t count) {
    detail::check_elements<T>("input", types_.inputs, index);
    detail::check(plait_session_bind_device_input(get(), index, address, count * sizeof(T)));
  }
  template <class T>
  void bind_device_output(size_t index, T* address, size_t count) {
    detail::check_elements<T>("output", types_.outputs, index);
    detail::check(plait_session_bind_device_output(get(), index, address, count * sizeof(T)));
  }
  void set_stream(void* stream) { plait_session_set_stream(get(), stream); }

  void run() { detail::check(plait_session_run(get())); }
  void cancel() { plait_session_cancel(get()); }
  void reset_variables() { plait_session_reset_variables(get()); }
  void release_memory() { detail::check(plait_session_release_memory(get())); }
  Tensor output(size_t index) const { return Tensor(plait_session_output(handle_.get(), index)); }
  Tensor output(const std::string& name) const { return output(find_output(name)); }
  plait_session* get() { return handle_.get(); }

 private:
  size_t find(decltype(&plait_session_find_input) search, const std::string& name) const {
    size_t index = 0;
    detail::check(search(handle_.get(), name.c_str(), &index));
    return index;
  }

  detail::Handle<plait_session> handle_;
  detail::Types types_;
};

struct Sampling {
  float temperature = 1;
  size_t top_k = 0;
  float top_p = 1;
};

class Decoder {
 public:
  explicit Decoder(const Program& program, size_t context = 0)
      : handle_(detail::make(plait_decoder_create, plait_decoder_destroy, program.get(), context)) {
  }

  size_t context() const { return plait_decoder_context(handle_.get()); }
  size_t vocabulary() const { return plait_decoder_vocabulary(handle_.get()); }
  size_t position() const { return plait_decoder_position(handle_.get()); }

  // Gives the logits, which are valid until the next feed.
  std::span<const float> feed(std::span<const int32_t> tokens) {
    detail::check(plait_decoder_feed(get(), tokens.data(), tokens.size()));
    return {plait_decoder_logits(get()), vocabulary()};
  }
  std::span<const float> feed(int32_t token) { return feed(std::span(&token, 1)); }
  void rewind(size_t position) { detail::check(plait_decoder_rewind(get(), position)); }
  void reset() { plait_decoder_reset(get()); }
  void cancel() { plait_decoder_cancel(get()); }

  void seed(uint64_t seed) { plait_decoder_seed(get(), seed); }
  int32_t sample(const Sampling& sampling = {}) {
    int32_t token = 0;
    detail::check(
        plait_decoder_sample(get(), sampling.temperature, sampling.top_k, sampling.top_p, &token));
    return token;
  }
  plait_decoder* get() { return handle_.get(); }

 private:
  detail::Handle<plait_decoder> handle_;
};

}  // namespace v0
}  // namespace plait

#endif  // PLAIT_PLAIT_HPP
