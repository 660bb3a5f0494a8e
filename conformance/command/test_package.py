"""Memquay as it is installed: by CMake into a prefix that is then moved, from a .tar.gz, and from a .deb."""

import shlex
from pathlib import Path

from installed import EXAMPLE, InstalledTest, UserTest, build_project, cached, need, run
from support import BUILD, SOURCE, encode, f32

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
PROJECT = f"""
cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(Memquay REQUIRED)
add_executable(example "{EXAMPLE}")
target_link_libraries(example Memquay::checkpoint)
"""
CPP_ADAPTER = """
#include <memquay/adapter.h>
static mqy_result attach(mqy_adapter_table *table, const mqy_services *services)
{
    if (MQY_HAS_MEMBER(mqy_adapter_table, table, copy))
        services->set_error("it has no driver");
    return MQY_ERROR_NOT_FOUND;
}
MQY_DEFINE_ADAPTER("plus", attach)
"""


def build_example(test, prefix):
    test.write("CMakeLists.txt", PROJECT.encode())
    build_project(test.folder, test.folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    return test.folder / "build/example"


class Package(InstalledTest):
    def assert_headers_compile_alone(self, *compiler):
        names = sorted(path.name for path in self.prefix.glob("include/memquay/*.h"))
        self.assertEqual(names, sorted(path.name for path in SOURCE.glob("include/memquay/*.h")))
        self.assertIn("memquay.h", names)
        units = [self.write(f"{name}.c", f"#include <memquay/{name}>\n".encode() * 2) for name in names]
        run(*compiler, *STRICT, "-fsyntax-only", f"-I{self.prefix}/include", *units)

    def exports(self, library):
        """Without the names of versions, which have the kind A."""
        lines = run(need("nm"), "--dynamic", "--defined-only", library).splitlines()
        return {name.partition("@")[0] for _, kind, name in map(str.split, lines) if kind != "A"}

    def test_the_command_runs_on_the_moved_libraries(self):
        env = {"LD_LIBRARY_PATH": None}
        self.assertEqual(Path(self.report("info", env=env)["adapters"][0]["path"]).parent, self.library)
        model = self.write("model.safetensors", encode({"w": f32(1, 2)}))
        self.assertEqual(self.round_trip(model, env=env), ({"w": f32(1, 2)}, {}))

    def test_the_example_builds_with_pkg_config(self):
        def ask(*words):
            return shlex.split(run(need("pkg-config"), *words, PKG_CONFIG_PATH=self.library / "pkgconfig"))

        self.assertEqual(ask("--modversion", "memquay"), [self.report("info")["version"]])
        flags = ask("--cflags", "--libs", "memquay-checkpoint")
        run(self.compiler, EXAMPLE, "-o", self.folder / "example", *flags, f"-Wl,-rpath,{self.library}")
        self.assert_example_works(self.folder / "example")

    def test_the_example_builds_with_the_cmake_package(self):
        self.assert_example_works(build_example(self, self.prefix))

    def test_each_header_compiles_alone_as_c11_without_padding(self):
        self.assert_headers_compile_alone(self.compiler, "-std=c11", "-Wpadded")

    def test_each_header_compiles_alone_as_cpp17(self):
        self.assert_headers_compile_alone(need("c++"), "-x", "c++", "-std=c++17")

    def test_an_adapter_can_be_defined_in_cpp(self):
        source = self.write("adapter.cpp", CPP_ADAPTER.encode())
        adapter = self.folder / "adapter.so"
        run(
            need("c++"),
            "-std=c++17",
            *STRICT,
            "-shared",
            "-fPIC",
            f"-I{self.prefix}/include",
            source,
            "-o",
            adapter,
        )
        (tried,) = self.report("info", env={"MQY_ADAPTERS": adapter})["adapters"]
        self.assertEqual((tried["name"], tried["skip_reason"]), ("plus", "it has no driver"))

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


class Archives(UserTest):
    def pack(self, generator, pattern):
        config = BUILD / "CPackConfig.cmake"
        run(cached("CMAKE_CPACK_COMMAND"), "-G", generator, "--config", config, "-B", self.folder / "packed")
        (package,) = self.folder.glob(f"packed/{pattern}")
        return package

    def assert_works(self, prefix, searched):
        self.program = prefix / "bin/memquay"
        env = {"LD_LIBRARY_PATH": None}
        self.assertIn(prefix, Path(self.report("info", env=env)["adapters"][0]["path"]).parents)
        model = self.write("model.safetensors", encode({"w": f32(1, 2)}))
        self.assertEqual(self.round_trip(model, env=env), ({"w": f32(1, 2)}, {}))
        self.assert_example_works(build_example(self, searched))
        self.assertIn("OK ]", run(prefix / "bin/memquay-conformance", "--device", "host:0", "views"))
        adapters = "libmemquay-adapter-*"
        self.assertEqual(
            {path.name for path in prefix.rglob(adapters)},
            {path.name for path in BUILD.glob(f"lib/{adapters}")},
        )

    def test_the_tarball_works_where_it_is_unpacked(self):
        run("tar", "-xzf", self.pack("TGZ", "memquay-*.tar.gz"), "-C", self.folder)
        (prefix,) = self.folder.glob("memquay-*")
        self.assert_works(prefix, searched=prefix)

    def test_the_debian_package_works_and_needs_no_driver(self):
        need("dpkg-shlibdeps")
        package = self.pack("DEB", "memquay_*.deb")
        root, control = self.folder / "root", self.folder / "control"
        run("dpkg-deb", "--extract", package, root)
        run("dpkg-deb", "--control", package, control)
        (root / "lib").symlink_to("usr/lib")  # as on Debian, where CMake may find it by either path
        self.assert_works(root / "usr", searched=root)

        def field(name):
            return run("dpkg-deb", "--field", package, name).strip()

        self.assertEqual(field("Version"), self.report("info")["version"])
        needs = {entry.split()[0].rstrip("0123456789") for entry in field("Depends").split(",")}
        self.assertEqual(needs, {"libc", "libcmocka", "libjansson", "libutf8proc"})
        self.assertEqual((control / "triggers").read_text(), "activate-noawait ldconfig\n")
        self.assertIn("libmemquay 0 memquay (>= ", (control / "shlibs").read_text())
        multiarch = run("dpkg-architecture", "--query", "DEB_HOST_MULTIARCH").strip()
        (library,) = root.rglob("libmemquay.so.0")
        self.assertIn(library.parent, [root / "usr/lib", root / "usr/lib" / multiarch])
