"""The installed package, after its prefix was moved: the command, the headers and the package files."""

import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import BUILD, SOURCE, TIMEOUT, CommandTest, encode, environment, f32

EXAMPLE = SOURCE / "examples/load_tensor.c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
PROJECT = f"""
cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(Memquay REQUIRED)
add_executable(example "{EXAMPLE}")
target_link_libraries(example Memquay::checkpoint)
"""


def run(*words, **env):
    env = environment(LD_LIBRARY_PATH=None, DESTDIR=None, **env)
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert done.returncode == 0, f"{shlex.join(map(str, words))}\n{done.stdout}{done.stderr}"
    return done.stdout


def cached(name):
    lines = (BUILD / "CMakeCache.txt").read_text(encoding="utf-8").splitlines()
    return next(line.partition("=")[2] for line in lines if line.startswith(f"{name}:"))


class Package(CommandTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="memquay-package-")
        cls.addClassCleanup(folder.cleanup)
        first = Path(folder.name).resolve() / "first"
        run(cached("CMAKE_COMMAND"), "--install", BUILD, "--prefix", first)
        cls.prefix = first.rename(first.with_name("moved"))
        cls.program = cls.prefix / "bin/memquay"
        cls.library = cls.prefix / cached("CMAKE_INSTALL_LIBDIR")
        cls.compiler = cached("CMAKE_C_COMPILER")

    def need(self, program):
        return shutil.which(program) or self.skipTest(f"it needs {program}")

    def assert_example_works(self, example):
        model = self.write("model.safetensors", encode({"other": f32(9), "w": f32(1.5, -2, 3)}))
        self.assertEqual(run(example, model, "w").split(), ["1.5", "-2", "3"])

    def assert_headers_compile_alone(self, *compiler):
        names = sorted(path.name for path in self.prefix.glob("include/memquay/*.h"))
        self.assertEqual(names, sorted(path.name for path in SOURCE.glob("include/memquay/*.h")))
        self.assertIn("memquay.h", names)
        units = [self.write(f"{name}.c", f"#include <memquay/{name}>\n".encode() * 2) for name in names]
        run(*compiler, *STRICT, f"-I{self.prefix}/include", *units)

    def exports(self, library):
        """Without the names of versions, which have the kind A."""
        lines = run(self.need("nm"), "--dynamic", "--defined-only", library).splitlines()
        return {name.partition("@")[0] for _, kind, name in map(str.split, lines) if kind != "A"}

    def test_the_command_runs_on_the_moved_libraries(self):
        env = {"LD_LIBRARY_PATH": None}
        self.assertEqual(Path(self.report("info", env=env)["adapters"][0]["path"]).parent, self.library)
        model = self.write("model.safetensors", encode({"w": f32(1, 2)}))
        self.assertEqual(self.round_trip(model, env=env), ({"w": f32(1, 2)}, {}))

    def test_the_example_builds_with_pkg_config(self):
        def ask(*words):
            return shlex.split(
                run(self.need("pkg-config"), *words, PKG_CONFIG_PATH=self.library / "pkgconfig")
            )

        self.assertEqual(ask("--modversion", "memquay"), [self.report("info")["version"]])
        flags = ask("--cflags", "--libs", "memquay-checkpoint")
        run(self.compiler, EXAMPLE, "-o", self.folder / "example", *flags, f"-Wl,-rpath,{self.library}")
        self.assert_example_works(self.folder / "example")

    def test_the_example_builds_with_the_cmake_package(self):
        self.write("CMakeLists.txt", PROJECT.encode())
        cmake, build = cached("CMAKE_COMMAND"), self.folder / "build"
        env = {"CC": self.compiler, "CMAKE_GENERATOR": cached("CMAKE_GENERATOR")}
        run(cmake, "-S", self.folder, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}", **env)
        run(cmake, "--build", build)
        self.assert_example_works(build / "example")

    def test_each_header_compiles_alone_as_c11_without_padding(self):
        self.assert_headers_compile_alone(self.compiler, "-std=c11", "-Wpadded")

    def test_each_header_compiles_alone_as_cpp17(self):
        self.assert_headers_compile_alone(self.need("c++"), "-x", "c++", "-std=c++17")

    def test_libraries_export_only_their_own_names(self):
        self.assertIn("mqy_version", self.exports(self.library / "libmemquay.so"))
        for library in self.library.glob("libmemquay*.so"):
            with self.subTest(library.name):
                self.assertEqual(
                    {name for name in self.exports(library) if not name.startswith("mqy_")}, set()
                )

    def test_no_test_adapter_is_installed(self):
        installed = {path.name for path in self.prefix.rglob("*.so")}
        self.assertIn("libmemquay-adapter-host.so", installed)
        self.assertEqual(installed & {path.name for path in BUILD.glob("test-adapters/*.so")}, set())
