"""What the command's tests share: a way to run it, and a safetensors reader and writer of their own."""

import contextlib
import json
import math
import os
import struct
import subprocess
import tempfile
import unittest
from collections import namedtuple
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MEMQUAY_BUILD", SOURCE / "build/release")).resolve()
MEMQUAY = BUILD / "bin/memquay"
TEST_ADAPTERS = BUILD / "test-adapters"
WITH_MISFIT = {"MQY_ADAPTERS": "host,misfit", "MQY_ADAPTER_PATH": str(TEST_ADAPTERS)}
SOFTWARE_LEVEL_ZERO = {
    "MQY_ADAPTERS": "level_zero,host",
    "ZE_ENABLE_ALT_DRIVERS": BUILD / "test-drivers/libze_software.so",
    "ZE_ENABLE_VALIDATION_LAYER": 1,
    "ZE_ENABLE_PARAMETER_VALIDATION": 1,
}
TIMEOUT = 120

# A sanitizer's usual status is 1, which would pass for an error that a test expects.
SANITIZER_STATUS = 99

METADATA = {"format": "pt", "légende": 'two\nlines, "quoted" ✓', "": ""}

Tensor = namedtuple("Tensor", "dtype shape data")


def environment(**changes):
    """The host adapter alone, and none of the user's settings. None removes a variable."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("MQY_", "UR_L0_", "SYCL_PI_", "ONEAPI_DEVICE_SELECTOR", "MISFIT"))
    }
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
        variables[name] = f"{variables.get(name, '')}:exitcode={SANITIZER_STATUS}"
    # LeakSanitizer can misjudge a loaded driver's thread-local storage, and then crashes at exit.
    variables["ASAN_OPTIONS"] += ":intercept_tls_get_addr=0"
    variables.update({"MQY_ADAPTERS": "host", **changes})
    return {name: str(value) for name, value in variables.items() if value is not None}


def preloading(name):
    """The changes to the environment that preload one of the libraries in this folder."""
    return {
        "LD_PRELOAD": BUILD / f"test-drivers/libmemquay-{name}.so",
        "ASAN_OPTIONS": environment()["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
    }


def needs_adapter(name):
    exists = (BUILD / f"lib/libmemquay-adapter-{name}.so").exists()
    return unittest.skipUnless(exists, f"this build has no {name} adapter")


def frame(header, data=b""):
    """A file's bytes, from a header that is an object or already bytes."""
    text = header if isinstance(header, bytes) else json.dumps(header, ensure_ascii=False).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def encode(tensors, metadata=None):
    """The header's length is odd, so that nothing in the file is aligned."""
    header = {} if metadata is None else {"__metadata__": metadata}
    end = 0
    for name, tensor in tensors.items():
        header[name] = entry(tensor.dtype, tensor.shape, end, end + len(tensor.data))
        end += len(tensor.data)
    text = json.dumps(header, ensure_ascii=False).encode()
    return frame(text.ljust(len(text) | 1), b"".join(tensor.data for tensor in tensors.values()))


def decode(content):
    """The tensors and the metadata of a file, whose data they must tile."""
    start = 8 + struct.unpack_from("<Q", content)[0]
    header = json.loads(content[8:start])
    metadata = header.pop("__metadata__", {})
    tensors = {}
    position = 0
    for name, fields in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        begin, end = fields["data_offsets"]
        assert begin == position, f"{name} starts at {begin}, not at {position}"
        tensors[name] = Tensor(fields["dtype"], fields["shape"], content[start + begin : start + end])
        position = end
    assert start + position == len(content), "the file does not end with its last tensor"
    return tensors, metadata


def f32(*values):
    return Tensor("F32", [len(values)], struct.pack(f"<{len(values)}f", *values))


def e4m3_value(byte):
    exponent, fraction = byte >> 3 & 15, byte & 7
    size = math.ldexp(fraction + 8 * (exponent > 0), max(exponent, 1) - 10)
    return math.nan if byte & 127 == 127 else -size if byte & 128 else size


def values_of(tensor):
    """The elements of a floating-point tensor. BF16 is the top of an F32, and F8_E5M2 of an F16."""
    data = tensor.data
    if tensor.dtype == "F8_E4M3":
        return [e4m3_value(byte) for byte in data]
    if tensor.dtype == "F8_E5M2":
        data = b"".join(bytes([0, byte]) for byte in data)
    if tensor.dtype == "BF16":
        data = b"".join(b"\0\0" + data[i : i + 2] for i in range(0, len(data), 2))
    code = {"F8_E5M2": "<e", "F16": "<e", "BF16": "<f", "F32": "<f", "F64": "<d"}[tensor.dtype]
    return [value for (value,) in struct.iter_unpack(code, data)]


def rounded(value, dtype):
    """The nearest value of the type, with ties to even."""
    code = "<e" if dtype == "F16" else "<f"
    try:
        if dtype == "BF16" and math.isfinite(value):
            step = math.ldexp(1, max(math.frexp(value)[1] - 8, -133))
            value = math.copysign(round(value / step) * step, value)
        return struct.unpack(code, struct.pack(code, value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def read_terminal(ours):
    drawn = b""
    with contextlib.suppress(OSError):  # A closed terminal ends with EIO.
        while piece := os.read(ours, 4096):
            drawn += piece
    return drawn


class CommandTest(unittest.TestCase):
    """Each test runs the command in an empty folder of its own."""

    program = MEMQUAY

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="memquay-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def memquay(self, *words, status=0, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(
            [self.program, *words],
            env=environment(**(env or {})),
            cwd=self.folder,
            timeout=TIMEOUT,
            check=False,
            **options,
        )
        # Decoded here, as text mode would turn a carriage return into a new line.
        done.stdout, done.stderr = (done.stdout or b"").decode(), (done.stderr or b"").decode()
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, *words, **options):
        """The JSON of a run that succeeds without a warning."""
        done = self.memquay(*words, "--json", **options)
        self.assertEqual(done.stderr, "")
        return json.loads(done.stdout)

    def assert_fails(self, words, *phrases, status=1, **options):
        done = self.memquay(*words, status=status, **options)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, "^memquay: ")
        for phrase in phrases:
            self.assertIn(str(phrase), done.stderr)
        return done.stderr

    def round_trip(self, path, *words, **options):
        """The tensors and the metadata that reach the device."""
        saved = self.folder / "round-trip.out"
        self.report("load", path, "--verify", "--save", saved, *words, **options)
        return decode(saved.read_bytes())
