#include "decoder.h"

#include "import/gguf/document.h"
#include "threads.h"

namespace plait::python {
namespace {

nb::object feed(const DecoderHandle& self, nb::handle array, Cancellation& cancellation) {
  Decoder& decoder = *self.decoder;
  const Buffer tokens(array);
  cancellation.run(
      [&] {
        decoder.feed(
            {static_cast<const int32_t*>(tokens.data()), tokens.bytes() / sizeof(int32_t)});
      },
      [&] { decoder.cancel(); });
  return copy_to_array(DType::f32, {std::ssize(decoder.logits())}, decoder.logits().data());
}

nb::object item_to_python(const gguf::Item& item) {
  if (const auto* text = std::get_if<std::string_view>(&item)) return to_python(*text);
  return std::visit(
      []<class T>(T value) -> nb::object {
        if constexpr (std::is_arithmetic_v<T>) return nb::cast(value);
        return nb::none();
      },
      item);
}

}  // namespace

DecoderHandle open_decoder(const std::shared_ptr<const Program>& program, size_t context) {
  DecoderHandle handle;
  without_gil(
      [&] { handle.decoder = owned_by_this_process(std::make_shared<Decoder>(program, context)); });
  return handle;
}

void define_decoder(nb::module_& module) {
  nb::class_<DecoderHandle>(module, "Decoder")
      .def("context", [](const DecoderHandle& self) { return self.decoder->context(); })
      .def("vocabulary", [](const DecoderHandle& self) { return self.decoder->vocabulary(); })
      .def("position", [](const DecoderHandle& self) { return self.decoder->position(); })
      .def("feed", feed)
      .def("rewind",
           [](const DecoderHandle& self, size_t position) { self.decoder->rewind(position); })
      .def("seed", [](const DecoderHandle& self, uint64_t seed) { self.decoder->seed(seed); })
      .def("sample", [](const DecoderHandle& self, float temperature, size_t top_k, float top_p) {
        return self.decoder->sample({temperature, top_k, top_p});
      });
}

nb::dict gguf_metadata(const SharedBytes& content) {
  nb::dict all;
  if (!gguf::recognizes(content)) return all;
  for (const auto& [key, value] : gguf::read_metadata(content)) {
    nb::list items;
    value.for_each([&](const gguf::Item& item) { items.append(item_to_python(item)); });
    all[to_python(key)] = value.is_array ? nb::object(items) : nb::object(items[0]);
  }
  return all;
}

}  // namespace plait::python
