"""A second start reuses the first one's work, and whatever happens to the cache costs only time."""

import os
import shutil
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import plait
from tests.language.models import Transformer, Type, some_tokens
from tests.onnx.models import declared, floats, graph, model, node
from tests.python.models import script
from tests.python.test_changing_files import (
    WEIGHTS,
    expected,
    overwrite,
    truncate,
    write_onnx,
    write_onnx_with_data,
    write_package,
    write_tflite,
    write_zip,
)

IDS = np.int32([511])
HEADER_BYTES = 136


class Cache:
    def __init__(self, folder):
        self.folder = folder

    def load(self, path, **options):
        return plait.load(path, **{"cache_dir": self.folder, "threads": 1} | options)

    def start(self, path, *inputs, **options):
        """The model is gone on return, and so its entry is written."""
        return self.load(path, **options).run(*(inputs or [IDS]))

    def entries(self):
        return sorted(self.folder.glob("models/*.compiled"))

    def writes(self):
        """Changes if anything had to be optimized or packed."""
        return {each: (each.stat().st_ino, each.stat().st_mtime_ns) for each in self.entries()}


@pytest.fixture
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


def write_convolutions(folder, seed=0):
    """The rewrites make new weights for it, and its packed forms depend on the image's size."""
    nodes = [
        node("Conv", "x,w", "a", pads=[1] * 4),
        node("Mul", "a,scale", "b"),
        node("Relu", "b", "c"),
        node("Conv", "c,v"),
    ]
    shapes = {"w": (48, 32, 3, 3), "scale": (48, 1, 1), "v": (16, 48, 1, 1)}
    constants = {name: floats(*shape, seed=seed) for name, shape in shapes.items()}
    main = graph(nodes, [declared("x", [1, 32, "h", "w"])], **constants)
    onnx.save(model(main), path := folder / f"convolutions_{seed}.onnx")
    return path


@pytest.mark.parametrize(
    "write", [write_tflite, write_onnx, write_onnx_with_data, write_package, write_zip]
)
def test_a_second_start_packs_nothing(tmp_path, cache, write):
    path = write(tmp_path)
    assert_array_equal(cache.start(path), expected(IDS))
    writes = cache.writes()
    assert_array_equal(cache.start(path), expected(IDS))
    assert len(writes) == 1
    assert cache.writes() == writes


def test_a_copy_elsewhere_has_the_same_entry(tmp_path, cache):
    cache.start(path := write_tflite(tmp_path))
    writes = cache.writes()
    cache.start(shutil.copy(path, tmp_path / "copy"))
    assert cache.writes() == writes


@pytest.mark.parametrize("kind", ["F16", "Q4_0", "Q6_K"])
def test_a_language_model_gives_equal_bits(tmp_path, cache, kind):
    path = tmp_path / "m.gguf"
    path.write_bytes(Transformer(kind=Type[kind], layers=1, hidden=256, size=64).content())

    def logits(folder):
        return plait.load_decoder(path, cache_dir=folder).feed(some_tokens(9)).copy()

    assert_array_equal(logits(cache.folder), logits(""))
    writes = cache.writes()
    assert_array_equal(logits(cache.folder), logits(""))
    assert cache.writes() == writes != {}


def test_forms_for_a_new_shape_join_the_old_ones(tmp_path, cache):
    path = write_convolutions(tmp_path)
    images = floats(1, 32, 2, 2), floats(1, 32, 24, 24)
    sizes = []
    for image in images:
        assert_array_equal(cache.start(path, image), cache.start(path, image, cache_dir=""))
        sizes += [each.stat().st_size for each in cache.entries()]
    assert sizes[0] < sizes[1]
    writes = cache.writes()
    for image in images:
        assert_array_equal(cache.start(path, image), cache.start(path, image, cache_dir=""))
    assert cache.writes() == writes


@pytest.mark.parametrize(
    "options",
    [
        {"threads": 2},
        {"optimize": False},
        {"winograd": False},
        {"instruction_set": "baseline"},
        {"place": "Relu=reference"},
        {"outputs": ["c"]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_each_choice_that_matters_has_its_own_entry(tmp_path, cache, options):
    job = write_convolutions(tmp_path), floats(1, 32, 12, 12)
    cache.start(*job)
    for _ in range(2):
        assert_array_equal(cache.start(*job, **options), cache.start(*job, **options, cache_dir=""))
    assert len(cache.entries()) == 2


@pytest.mark.parametrize("write", [write_tflite, write_onnx_with_data])
def test_one_changed_weight_is_noticed_at_equal_size_and_time(tmp_path, cache, write):
    cache.start(path := write(tmp_path))
    file = max(tmp_path.iterdir(), key=lambda each: each.stat().st_size)
    before, content = file.stat(), bytearray(file.read_bytes())
    stored = WEIGHTS if write is write_tflite else WEIGHTS.T
    at = content.index(stored.tobytes()) + stored.nbytes // 2
    content[at : at + 4] = np.float32(1000).tobytes()
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    ids = np.arange(8, dtype=np.int32)
    assert_array_equal(cache.start(path, ids), cache.start(path, ids, cache_dir=""))
    assert not np.array_equal(cache.start(path, ids), expected(ids))


def test_damage_anywhere_changes_no_result(tmp_path, cache):
    job = write_convolutions(tmp_path), floats(1, 32, 2, 2)
    wanted = cache.start(*job)
    (entry,) = cache.entries()
    sound = entry.read_bytes()
    places = [
        *range(0, HEADER_BYTES, 4),
        *np.geomspace(HEADER_BYTES, len(sound) - 1, 60, dtype=int),
    ]
    flipped = [sound[:at] + bytes([sound[at] ^ 0x40]) + sound[at + 1 :] for at in places]
    for damaged in flipped + [sound[:at] for at in places[::5]]:
        entry.write_bytes(damaged)
        assert_array_equal(cache.start(*job), wanted)


@pytest.mark.parametrize("at", [8, HEADER_BYTES + 100, 100_000], ids=["version", "graph", "form"])
def test_a_damaged_entry_is_replaced(tmp_path, cache, at):
    cache.start(path := write_tflite(tmp_path))
    (entry,) = cache.entries()
    sound = entry.read_bytes()
    entry.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
    assert_array_equal(cache.start(path), expected(IDS))
    assert entry.read_bytes()[at] == sound[at]


@pytest.mark.parametrize("change", [overwrite, truncate, Path.unlink])
def test_an_entry_may_change_while_in_use(tmp_path, cache, change):
    cache.start(path := write_tflite(tmp_path))
    loaded = cache.load(path)
    (entry,) = cache.entries()
    assert str(entry) in Path("/proc/self/maps").read_text()
    change(entry)
    assert_array_equal(loaded.run(IDS), expected(IDS))


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda at: at.symlink_to("elsewhere")])
def test_something_else_in_its_place_is_not_read(tmp_path, cache, make):
    cache.start(path := write_tflite(tmp_path))
    (entry,) = cache.entries()
    entry.unlink()
    make(entry)
    assert_array_equal(cache.start(path), expected(IDS))
    assert list(entry.parent.iterdir()) == [entry]


def test_a_folder_that_cannot_be_made_or_filled_costs_only_time(tmp_path, cache):
    path = write_tflite(tmp_path)
    assert_array_equal(cache.start(path, cache_dir=path / "cache"), expected(IDS))
    script(f"""
        import resource
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        plait.load({str(path)!r}, cache_dir={str(cache.folder)!r}).run([1])
    """)
    assert list(cache.folder.glob("*/*")) == []


def test_writers_at_once_leave_one_sound_entry(tmp_path, cache):
    path = write_tflite(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        for outputs in pool.map(cache.start, [path] * 12):
            assert_array_equal(outputs, expected(IDS))
    writes = cache.writes()
    cache.start(path)
    assert cache.writes() == writes
    assert len(list(cache.folder.glob("*/*"))) == 1


def test_a_model_that_lives_on_writes_its_entry_too(tmp_path, cache):
    loaded = cache.load(write_tflite(tmp_path))
    deadline = time.monotonic() + 60
    while not cache.entries() and time.monotonic() < deadline:
        assert_array_equal(loaded.run(IDS), expected(IDS))
        time.sleep(0.05)
    assert cache.entries()


def test_a_child_of_fork_does_not_wait_for_the_writer(tmp_path, cache):
    script(f"""
        model = plait.load({str(write_onnx(tmp_path))!r}, cache_dir={str(cache.folder)!r})
        if (child := os.fork()) == 0:
            model.run(list(range(50)))
            del model
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        del model
    """)
    assert len(cache.entries()) == 1


def test_the_least_recently_used_entries_go_and_nothing_else(tmp_path, cache):
    image = floats(1, 32, 2, 2)

    def entry_of(seed, **options):
        before = cache.entries()
        cache.start(write_convolutions(tmp_path, seed), image, **options)
        return set(cache.entries()).difference(before)

    (first,), (second,) = entry_of(0), entry_of(1)
    others = [
        cache.folder / "costs",
        cache.folder / "models/notes",
        cache.folder / "models/mine.compiled",
    ]
    for other in others:
        other.write_bytes(bytes(1 << 20))
    assert not entry_of(0)
    (third,) = entry_of(2, cache_limit=first.stat().st_size * 5 // 2)
    assert set(cache.entries()) == {first, third, others[-1]} != {second}
    assert all(other.exists() for other in others)


@pytest.mark.parametrize(
    "options",
    [{"cache_dir": ""}, {"cache_limit": 0}, {"cache_limit": "1M"}, {"memory_limit": "1G"}],
)
def test_options_that_keep_a_model_out(tmp_path, cache, options, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache.folder))
    assert_array_equal(cache.start(write_tflite(tmp_path), **options), expected(IDS))
    assert list(cache.folder.iterdir()) == []


def test_a_model_that_is_not_on_the_disk_stays_off_it(tmp_path, cache):
    content = write_tflite(tmp_path).read_bytes()
    with os.fdopen(os.memfd_create("model"), "wb") as nameless:
        nameless.write(content)
        nameless.flush()
        for source in (content, f"/proc/self/fd/{nameless.fileno()}"):
            assert_array_equal(cache.start(source), expected(IDS))
    assert list(cache.folder.iterdir()) == []


def test_a_bundle_that_is_not_on_the_disk_stays_off_it(tmp_path, cache):
    with os.fdopen(os.memfd_create("bundle"), "wb") as nameless:
        with zipfile.ZipFile(nameless, "w") as bundle:
            for name in ("a.tflite", "b.tflite"):
                bundle.write(write_tflite(tmp_path), name)
        nameless.flush()
        path = f"/proc/self/fd/{nameless.fileno()}/a.tflite"
        assert_array_equal(cache.start(path), expected(IDS))
    assert list(cache.folder.iterdir()) == []


def test_a_relative_folder_is_the_one_at_loading(tmp_path, cache, monkeypatch):
    monkeypatch.chdir(cache.folder)
    loaded = cache.load(write_tflite(tmp_path), cache_dir=".")
    monkeypatch.chdir(tmp_path)
    del loaded
    assert len(cache.entries()) == 1


def test_entries_are_private_and_others_are_not_trusted(tmp_path, cache):
    cache.start(path := write_tflite(tmp_path))
    (entry,) = cache.entries()
    assert (entry.stat().st_mode & 0o777, entry.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    entry.parent.chmod(0o777)
    writes = cache.writes()
    loaded = cache.load(path)
    assert str(entry) not in Path("/proc/self/maps").read_text()
    del loaded
    assert cache.writes() == writes
