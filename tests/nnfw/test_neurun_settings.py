"""neurun's environment settings, as a program that links with libnnfw-dev.so meets them."""

import json
import re

import numpy as np
import pytest

from tests.harness import LIBRARIES, needs_opencl
from tests.nnfw.packages import save_package, with_scale
from tflite_writer import Model, Quantization

X = np.linspace(-1, 1, 16)
BYTES = 4 * X.size
UNSUPPORTED = 2**31 - 1


def network():
    """Four operators, none of which is fused with another or works in place throughout."""
    model = Model()
    graph = model.main
    shape = (1, 4, 4, 1)
    x = graph.input("x", shape)
    a, b, c = (graph.tensor(name, shape) for name in "abc")
    window = {"filter_width": 1, "filter_height": 1, "stride_w": 1, "stride_h": 1}
    graph.operator("MUL", [x, graph.constant(np.float32([2]), name="factor")], [a])
    graph.operator("MAX_POOL_2D", [a], [b], **window)
    graph.operator("AVERAGE_POOL_2D", [b], [c], **window)
    graph.operator("TANH", [c], [graph.output("y", shape)])
    return model


@pytest.fixture
def run(plait, run_package):
    """Run the network, check its result and return standard error."""

    def run(package_settings="", **settings):
        done = run_package(save_package(plait, network(), settings=package_settings), X, **settings)
        np.testing.assert_allclose(np.float32(done.stdout.split()), np.tanh(2 * X), atol=1e-5)
        return done.stderr

    return run


@pytest.fixture
def log(run):
    return lambda *arguments, **settings: run(*arguments, ENABLE_LOG="1", **settings)


@pytest.fixture
def times(plait):
    return plait.folder / "exec_time.json"


def placement(log):
    """The first letter of each operator's back end."""
    return "".join(re.findall(r"^plait: [^:]*\d [A-Z_2]+: (\w)\w* \(", log, re.MULTILINE))


def test_by_default_nothing_is_said_or_written(plait, run):
    assert run() == ""
    assert [path.name for path in plait.folder.iterdir()] == ["package"]


@pytest.mark.parametrize("key", ["ENABLE_LOG", "NEURUN_LOG_ENABLE", "ONERT_LOG_ENABLE"])
def test_the_log_switch_has_three_names(run, key):
    assert placement(run(**{key: "1"})) == "cccc"


@pytest.mark.parametrize("value", ["", "0", "OFF", "FALSE", "N", "NO", "false"])
def test_words_for_off(run, value):
    assert run(ENABLE_LOG=value) == ""


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"BACKENDS": "reference;cpu"}, "rrrr"),
        ({"BACKENDS": "xnnpack;reference"}, "cccc"),
        ({"OP_BACKEND_ALLOPS": "reference"}, "rrrr"),
        ({"OP_BACKEND_AvgPool2D": "reference"}, "ccrc"),
        ({"OP_BACKEND_Mul": "reference", "OP_BACKEND_Tanh": "reference"}, "rccr"),
        ({"OP_BACKEND_Conv2D": "reference"}, "cccc"),
        ({"OP_BACKEND_Pool2D": "reference"}, "crrc"),
        ({"OP_BACKEND_Pool2D": "reference", "OP_BACKEND_MaxPool2D": "cpu"}, "ccrc"),
        ({"OP_BACKEND_ALLOPS": "reference", "OP_BACKEND_BinaryArithmetic": "ruy"}, "crrr"),
        ({"OP_BACKEND_MAP": "0=reference;3=reference"}, "rccr"),
        ({"OP_BACKEND_Pool2D": "reference", "OP_BACKEND_MAP": "2=xnnpack"}, "crcc"),
        ({"DISABLE_COMPILE": "1", "BACKENDS": "cpu", "OP_BACKEND_ALLOPS": "cpu"}, "rrrr"),
    ],
)
def test_placement(log, settings, expected):
    assert placement(log(**settings)) == expected


def test_cpu_stands_in_for_acl_neon_unless_it_was_built(log):
    is_built = (LIBRARIES / "libplait_acl_neon.so").exists()
    assert placement(log(BACKENDS="acl_neon;reference")) == ("aaaa" if is_built else "cccc")


def test_custom_operators_have_a_key_of_their_own(plait, run_package):
    model = plait.file(with_scale(2))
    done = run_package(model, [1, 2], ENABLE_LOG="1", OP_BACKEND_Custom="reference")
    assert "Scale: reference" in done.stderr
    assert "NEG: cpu" in done.stderr


@needs_opencl
def test_the_plug_in_is_found_beside_the_library(log):
    said = log(BACKENDS="acl_cl;cpu", EXECUTOR="Parallel", OP_BACKEND_MaxPool2D="cpu")
    assert placement(said) == "ocoo"


def test_a_back_end_that_cannot_start_is_passed_over(plait, run, log):
    (plait.folder / "no_drivers").mkdir()
    settings = {"BACKENDS": "trix;acl_cl;reference", "OCL_ICD_VENDORS": "no_drivers"}
    said = log(**settings)
    assert "trix is passed over: there is no back end 'trix'" in said
    assert "acl_cl is passed over: the back end opencl cannot start" in said
    assert placement(said) == "rrrr"
    assert run(**settings) == ""


def test_it_is_always_said_if_no_back_end_starts(run):
    assert "no back end of 'trix' can start, so cpu runs the model" in run(BACKENDS="trix")


@pytest.mark.parametrize("executor", ["Linear", "Dataflow", "Parallel"])
def test_executors_and_threads(log, executor):
    said = log(EXECUTOR=executor, NUM_THREADS="3", OP_BACKEND_Pool2D="reference")
    assert f"executor: {executor.lower()}; threads: 3" in said


def test_minus_one_thread_is_the_default(log):
    default = re.search(r"threads: \d+\n", log())[0]
    assert default in log(NUM_THREADS="-1")


def test_memory_planners(log):
    def arena(planner):
        return int(re.search(r"arena: (\d+)", log(CPU_MEMORY_PLANNER=planner))[1])

    assert arena("") == arena("WIC") <= arena("FirstFit") == arena("Best") < arena("Bump")
    assert "no memory planner 'Best'" in log(CPU_MEMORY_PLANNER="Best")


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("EXECUTOR", "Fast", "EXECUTOR is 'Fast': expected Linear, Dataflow or Parallel"),
        ("NUM_THREADS", "many", "NUM_THREADS is 'many'"),
        ("OP_BACKEND_ALLOPS", "trix", "OP_BACKEND_ALLOPS=trix"),
        ("OP_BACKEND_Mul", "trix", "OP_BACKEND_Mul=trix"),
        ("OP_BACKEND_MAP", "MUL=cpu", "expected a list such as 0=cpu"),
        ("OP_BACKEND_MAP", "0", "OP_BACKEND_MAP is '0'"),
        ("OP_BACKEND_MAP", "4=cpu", "'4=cpu' names no operator"),
    ],
)
def test_a_bad_value_fails_prepare(plait, run_package, key, value, words):
    said = run_package(plait.file(network()), X, status=1, **{key: value}).stderr
    assert said.startswith("plait: nnfw_prepare: ")
    assert words in said


@pytest.mark.parametrize(("level", "shows_constants"), [("1", False), ("2", True)])
def test_drawings(plait, run, level, shows_constants):
    run(GRAPH_DOT_DUMP=level)
    before, after = (
        (plait.folder / f"{when}_lower.dot").read_text() for when in ("before", "after")
    )
    assert before.startswith("digraph") and "TANH" in before and "cpu" not in before
    assert after.startswith("digraph") and "cpu" in after
    assert ("factor" in before) == shows_constants


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ({"TRACE_FILEPATH": "space/run.json"}, "space/run.json"),
        ({"TRACING_MODE": "1", "WORKSPACE_DIR": "space"}, "space/trace.chrome.json"),
    ],
)
def test_traces(plait, run, settings, path):
    (plait.folder / "space").mkdir()
    run(**settings)
    events = json.loads((plait.folder / path).read_text())["traceEvents"]
    assert [event["ph"] for event in events].count("X") == 4


def test_a_trace_replaces_that_of_an_earlier_program(plait, run):
    for _ in range(2):
        run(TRACE_FILEPATH="run.json")
    events = json.loads((plait.folder / "run.json").read_text())["traceEvents"]
    assert {event["pid"] for event in events} == {1}


def test_a_trace_that_cannot_be_written_is_reported(run):
    assert "missing/run.json" in run(TRACE_FILEPATH="missing/run.json")


def test_a_package_has_settings_in_any_letter_case(log):
    said = log("op_backend_MaxPool2D = Reference\r\nexecutor=PARALLEL\r\nNCNN_LAYOUT=NCHW\r\n")
    assert placement(said) == "crcc"
    assert "executor: parallel" in said
    assert "NCNN_LAYOUT=NCHW has no effect" in said


def test_a_package_cannot_choose_where_files_go(plait, run):
    (plait.folder / "space").mkdir()
    said = run("TRACE_FILEPATH=space/run.json\nWORKSPACE_DIR=space\nGRAPH_DOT_DUMP=1")
    assert "TRACE_FILEPATH is ignored" in said and "WORKSPACE_DIR is ignored" in said
    assert not list((plait.folder / "space").iterdir())


def test_profiling_writes_neuruns_layout(run, times):
    run(BACKENDS="cpu;reference", USE_SCHEDULER="1", PROFILING_MODE="1", EXECUTOR="Dataflow")
    written = json.loads(times.read_text())
    assert times.read_text().replace(" ", "") == json.dumps(written, separators=",:")  # one line
    sizes = {"Mul": 2 * BYTES + 4} | dict.fromkeys(["MaxPool2D", "AvgPool2D", "Tanh"], 2 * BYTES)
    for backend in ("cpu", "reference"):
        assert written[backend].keys() == sizes.keys()
        for name, columns in written[backend].items():
            ((size, time),) = columns["0"]
            assert size == sizes[name] and isinstance(time, int) and time > 0


def test_quantized_operations_have_their_own_column(plait, run_package, times):
    model = Model()
    graph = model.main
    a, b = (graph.tensor(name, (2,), np.int8, Quantization(0.5)) for name in "ab")
    graph.operator("QUANTIZE", [graph.input("x", (2,))], [a])
    graph.operator("ADD", [a, a], [b])
    graph.operator("DEQUANTIZE", [b], [graph.output("y", (2,))])
    run_package(plait.file(model), [1, 2], PROFILING_MODE="1")
    written = json.loads(times.read_text())["cpu"]
    assert (list(written["Quantize"]), list(written["Add"])) == (["0"], ["1"])


def test_profiling_averages_and_keeps_other_records(run, times):
    kept = {"trix": {"Bulk": {"1": [[8, 9]]}}}
    cpu = {"Tanh": {"0": [[1, 7], [2 * BYTES, 2 * 10**9]]}, "Mul": {"0": [[1, UNSUPPORTED]]}}
    times.write_text(json.dumps({"cpu": cpu, **kept}))
    run(PROFILING_MODE="1")
    written = json.loads(times.read_text())
    untouched, (_, average) = written["cpu"]["Tanh"]["0"]
    assert untouched == [1, 7] and 10**9 <= average < 1.1 * 10**9
    assert written["cpu"]["Mul"] == cpu["Mul"] and written["trix"] == kept["trix"]


@needs_opencl
def test_transfers_are_filed_under_their_source(run, log, times):
    run(BACKENDS="cpu;opencl", PROFILING_MODE="1")
    written = json.loads(times.read_text())
    assert written["cpu"]["opencl"]["0"] and written["opencl"]["cpu"]["0"]

    def placed(transfer):
        families = ["BinaryArithmetic", "Pool2D", "ElementwiseActivation"]
        cpu = {"acl_cl": transfer} | dict.fromkeys(families, 100)
        device = {"cpu": transfer} | dict.fromkeys(families, 10)
        write_times(times, cpu=cpu, acl_cl=device)
        return placement(log(BACKENDS="cpu;acl_cl", USE_SCHEDULER="1"))

    assert (placed(1), placed(1000)) == ("oooo", "cccc")


def write_times(path, **backends):
    """A time is one number for any size, or a list of sizes and times."""
    table = {
        backend: {
            name: {"0": [[1, time]] if isinstance(time, int) else time}
            for name, time in operations.items()
        }
        for backend, operations in backends.items()
    }
    path.write_text(json.dumps(table))


def test_the_scheduler_obeys_the_file_and_leaves_it_alone(log, times):
    cpu = {"Mul": UNSUPPORTED, "Pool2D": 5, "AvgPool2D": 500, "Tanh": [[0, 10], [4 * BYTES, 30]]}
    write_times(times, xnnpack=cpu, reference={"Mul": 900, "Pool2D": 50, "Tanh": 21})
    before = times.read_text()
    said = log(BACKENDS="cpu;reference", USE_SCHEDULER="1")
    assert placement(said) == "rcrc"
    assert "20.0 us on cpu, 21.0 us on reference" in said
    assert times.read_text() == before
    assert placement(log(BACKENDS="cpu;reference")) == "cccc"


def test_the_scheduler_needs_no_file(log, times):
    assert log(BACKENDS="cpu;reference", USE_SCHEDULER="1").count("HEFT") == 4
    assert not times.exists()


@pytest.mark.parametrize("text", ['{"cpu": {', "[]", '{"cpu": {"Mul": {"0": [[8, -1]]}}}'])
def test_a_damaged_file_is_refused_and_kept(plait, run_package, times, text):
    times.write_text(text)
    done = run_package(plait.file(network()), X, status=1, PROFILING_MODE="1")
    assert "exec_time.json is damaged" in done.stderr
    assert times.read_text() == text
