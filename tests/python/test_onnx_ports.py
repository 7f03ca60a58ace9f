"""What an ONNX model says of itself, other ports for it, and its custom operators."""

import pickle
import subprocess

import numpy as np
import pytest
from onnx import numpy_helper

import plait
from tests.harness import LIBRARIES, ROOT, one_operator
from tests.onnx.models import declared, graph, model, node
from tests.ort.samples import WEIGHT, X, identity, scaler


def custom(inputs=(), outputs=("y",), then=(), **attributes):
    nodes = [node("Scale", "x", "t" if then else "y", domain="local", **attributes), *then]
    main = graph(nodes, inputs or [declared("x", ["n", 3])], outputs)
    return model(main).SerializeToString()


def test_a_model_has_its_metadata_and_dimensions():
    loaded = plait.load(scaler())
    assert loaded.metadata == {"alphabet": "a\n\u00df\n\u4e2d", "empty": ""}
    assert (loaded.provenance["producer"], loaded.provenance["version"]) == ("tests", "7")
    assert [(each.shape, each.dims) for each in loaded.inputs] == [((1, 3), ("batch", 3))]
    assert [each.dims for each in loaded.outputs] == [("batch", 3), (1,)]
    assert [each.name for each in loaded.overridable] == ["weight"]
    assert "'x': float32[batch, 3]" in repr(loaded)
    assert plait.load(one_operator("NEG", (2, -1)).to_bytes()).inputs[0].dims == (2, None)


def test_a_run_gives_the_outputs_that_are_named():
    loaded = plait.load(scaler())
    assert [each.tolist() for each in loaded.run(X[:1], outputs=["count", "y"])] == [
        [1],
        [[1, -4, 9]],
    ]
    assert loaded.run({"x": X}, outputs="count")[0] == [2]
    with pytest.raises(plait.InvalidArgumentError, match=r"no output named 'z'.*'count'"):
        loaded.run(X, outputs=["z"])


def test_an_input_called_outputs_is_still_an_input():
    main = graph([node("Neg", "outputs")], [declared("outputs", [3])])
    assert plait.load(model(main).SerializeToString()).run(outputs=WEIGHT)[0].tolist() == [
        -1,
        -2,
        -3,
    ]


def test_initializers_become_inputs_and_values_outputs():
    loaded = plait.load(scaler(), overrides=["bias", "weight"], outputs=["product", "y", "x"])
    for each in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert [tensor.name for tensor in each.inputs] == ["x", "bias", "weight"]
        np.testing.assert_array_equal(
            each.run(X, WEIGHT, -WEIGHT), [-X * WEIGHT, WEIGHT - X * WEIGHT, X]
        )


@pytest.mark.parametrize(
    ("ports", "message"),
    [
        ({"overrides": "x"}, "no initializer named 'x'"),
        ({"overrides": ["bias", "bias"]}, "overridden twice"),
        ({"outputs": "z"}, "no value named 'z'; the model's outputs are 'y', 'count'"),
    ],
)
def test_wrong_ports_are_refused(ports, message):
    with pytest.raises(plait.InvalidArgumentError, match=message):
        plait.load(scaler(), **ports)


def test_a_tflite_model_offers_its_own_outputs():
    two = one_operator("NEG")
    two.main.operator("ABS", [two.main.inputs[0]], [two.main.output("z", (2,))])
    assert [each.tolist() for each in plait.load(two.to_bytes(), outputs="z").run([-1, 2])] == [
        [1, 2]
    ]
    with pytest.raises(plait.InvalidArgumentError, match="no initializers"):
        plait.load(two.to_bytes(), overrides="w")


def test_a_list_of_floats_is_rounded_but_an_array_is_not():
    loaded = plait.load(identity(np.float32))
    assert loaded.run([0.1, np.inf])[0].tolist() == [np.float32(0.1), np.inf]
    with pytest.raises(plait.InvalidArgumentError, match=r"cannot hold 1e\+300"):
        loaded.run([1e300])
    with pytest.raises(plait.InvalidArgumentError, match="got float64"):
        loaded.run(np.array([0.1]))
    with pytest.raises(plait.InvalidArgumentError, match="got float64"):
        plait.load(identity(np.int32)).run([0.5])


def resident_bytes():
    with open("/proc/self/statm") as status:  # noqa: PTH123
        return int(status.read().split()[1]) * 4096


def test_memory_is_given_back():
    nodes = [
        node("Expand", "x,size", "wide"),
        node("CumSum", "wide,axis", "sums"),
        node("ReduceMax", "sums"),
    ]
    main = graph(nodes, [declared("x", [1])], size=[1 << 24], axis=0)
    loaded = plait.load(model(main).SerializeToString())
    first = loaded.run([1])
    before = resident_bytes()
    loaded.release_memory()
    assert before - resident_bytes() >= 60 << 20
    assert loaded.run([1]) == first


def test_a_function_gets_the_attributes_of_its_node():
    seen = {}

    def scale(x, factor, **others):
        seen.update(others)
        return x * factor

    table = numpy_helper.from_array(np.int16([[1, 2]]))
    attributes = {
        "factor": 2.0,
        "axis": 0,
        "sizes": [3],
        "shares": [0.5, 1.0],
        "mode": "\u00df",
        "modes": ["a", ""],
    }
    loaded = plait.load(
        custom(then=[node("Relu", "t")], table=table, **attributes),
        custom_ops={"local::Scale": scale},
    )
    for x in (X, X[:1]):
        np.testing.assert_array_equal(loaded.run(x)[0], np.maximum(2 * x, 0))
    np.testing.assert_array_equal(seen.pop("table"), np.int16([[1, 2]]), strict=True)
    assert seen | {"factor": 2.0} == attributes


def test_a_shape_that_the_file_leaves_open_needs_infer():
    class Positives(plait.CustomOp):
        def infer(self, call):
            return [call.inputs[0].shape[:1]]

        def run(self, call):
            return (call.arrays[0] > call.attributes["floor"]).sum(axis=1)

    content = custom(outputs=[declared("y", ["k"], np.int64)], floor=0)
    assert plait.load(content, custom_ops={"local::Scale": Positives()}).run(X)[0].tolist() == [
        2,
        1,
    ]
    del Positives.infer
    with pytest.raises(plait.InvalidArgumentError, match="needs an `infer`"):
        plait.load(content, custom_ops={"local::Scale": Positives()}).run(X)


def test_a_missing_kernel_is_named_along_with_missing_operators():
    with pytest.raises(plait.UnsupportedError, match=r"local::Scale .*kernel of your own"):
        plait.load(custom(), custom_ops={"Scale": abs})
    with pytest.raises(plait.UnsupportedError, match=r"(?s)Novel.*local::Scale"):
        plait.load(custom(then=[node("Novel", "t")]))
    with pytest.raises(plait.UnsupportedError, match=r"(?s)Novel.*local::Scale"):
        plait.load(custom([declared("x", [3], np.complex128)], then=[node("Novel", "t")]))
    with pytest.raises(plait.Error, match="custom operator"):
        plait.load(custom(then=[node("Gather", "x,t")]), custom_ops={"local::Scale": abs})


CPP_USER = """
#include <plait/custom_op.h>
#include <iostream>
#include <plait/plait.hpp>

const char* scale(const plait_custom_call* call) {
  const plait_attribute* factor = plait_find_attribute(call, "factor");
  if (factor == nullptr || plait_find_attribute(call, "other") != nullptr) return "no factor";
  for (size_t i = 0; i < call->outputs[0]->bytes / 4; ++i)
    ((float*)call->outputs[0]->data)[i] = ((float*)call->inputs[0]->data)[i] * factor->floats[0];
  return nullptr;
}

int main() {
  const std::vector<float> x{1, 2, 3}, weight{-1, -2, -3};
  const plait::Model model = plait::Model::from_file("scaler.onnx");
  std::cout << model.metadata().size() << ' ' << model.provenance("producer") << ' '
            << model.input(0).dim_name(0) << ' ' << model.output(0).is_open(0) << ' '
            << model.output(0).is_open(1) << ' ' << model.overridable()[0].name() << ' ';

  const plait::Program program(model.with_ports({{"weight"}, {"count", "product"}}));
  plait::Session session(program);
  session.bind_input(0, x);
  session.bind_input(session.find_input("weight"), weight);
  session.run();
  for (float each : session.output("product").values<float>()) std::cout << each << ' ';
  session.release_memory();
  program.release_memory();
  std::cout << (plait_session_output(session.get(), 0) == nullptr) << ' ';
  session.run();
  std::cout << session.output(1).values<float>()[0] << ' ';

  plait::Model other = plait::Model::from_file("custom.onnx");
  other.add_custom_op({"local::Scale", nullptr, scale});
  plait::Session scaling{plait::Program(other)};
  scaling.bind_input(0, x);
  scaling.run();
  for (float each : scaling.output(0).values<float>()) std::cout << each << ' ';
}
"""


def test_the_cpp_api_has_all_that_too(tmp_path):
    (tmp_path / "scaler.onnx").write_bytes(scaler())
    (tmp_path / "custom.onnx").write_bytes(custom(factor=3.0))
    flags = ["-std=c++20", "-I", ROOT / "include", "-L", LIBRARIES, f"-Wl,-rpath,{LIBRARIES}"]
    subprocess.run(
        ["c++", "-xc++", "-", *flags, "-lplait", "-o", tmp_path / "user"],
        input=CPP_USER,
        text=True,
        check=True,
    )
    printed = subprocess.check_output("./user", cwd=tmp_path, text=True)
    assert printed == "2 tests batch 1 0 weight -1 -4 -9 1 -1 3 6 9 "
