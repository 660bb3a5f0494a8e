"""Memquay as a part of another CMake project, which fetches it from a git repository."""

import json
import shutil

from installed import EXAMPLE, UserTest, build_project, cached, need, run
from support import SOURCE

PARTS = [
    "adapters",
    "cmake",
    "common",
    "conformance",
    "examples",
    "include",
    "loader",
    "third_party",
    "tools",
]
PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(user C)
enable_testing()
include(FetchContent)
FetchContent_Declare(Memquay GIT_REPOSITORY "{url}" GIT_TAG release)
FetchContent_MakeAvailable(Memquay)
add_executable(example "{example}")
target_link_libraries(example PRIVATE Memquay::checkpoint)
add_executable(bystander bystander.c)
"""
OPTIONS = ["-DMEMQUAY_CUDA=OFF", "-DMEMQUAY_LEVEL_ZERO=OFF", "-DMEMQUAY_OPENCL=OFF"]
# A hook's variables would lead git to the checkout's repository, and the user's settings may sign commits.
PLAIN_GIT = {
    **dict.fromkeys(["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]),
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": 1,
}


def make_repository(folder):
    """Of the files as they are now: the source tree may have changes, or be no repository."""
    for part in PARTS:
        shutil.copytree(SOURCE / part, folder / part)
    for name in ("CMakeLists.txt", "LICENSE"):
        shutil.copy(SOURCE / name, folder)
    git = [need("git"), "-C", folder, "-c", "user.name=Memquay", "-c", "user.email="]
    for words in (["init"], ["add", "."], ["commit", "--message", "Release"], ["tag", "release"]):
        run(*git, *words, **PLAIN_GIT)


class Subproject(UserTest):
    @classmethod
    def setUpClass(cls):
        folder = cls.shared_folder()
        make_repository(folder / "repository")
        project = PROJECT.format(url=(folder / "repository").as_uri(), example=EXAMPLE)
        (folder / "CMakeLists.txt").write_text(project)
        (folder / "bystander.c").write_text("int main(void) { return 0; }\n")
        cls.build = folder / "build"
        env = {"CFLAGS": None, "CMAKE_BUILD_TYPE": None, **PLAIN_GIT}
        build_project(folder, cls.build, *OPTIONS, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", **env)
        cls.fetched = cls.build / "_deps/memquay-src"
        cls.commands = json.loads((cls.build / "compile_commands.json").read_text())

    def flags_of(self, name):
        (command,) = (entry["command"] for entry in self.commands if entry["file"].endswith(f"/{name}"))
        return [word for word in command.split() if word.startswith("-") and word not in ("-c", "-o")]

    def test_the_program_finds_the_adapters_and_loads_a_checkpoint(self):
        self.assert_example_works(self.build / "example", MQY_ADAPTERS=None)

    def test_installing_the_parent_takes_the_adapters_along(self):
        run(cached("CMAKE_COMMAND"), "--install", self.build, "--prefix", self.folder)
        (library,) = self.folder.rglob("libmemquay.so.0")
        self.assertTrue(library.with_name("libmemquay-adapter-host.so").is_file())

    def test_only_the_libraries_and_adapters_are_built(self):
        inside = f"{self.fetched}/"
        files = [entry["file"] for entry in self.commands if entry["file"].startswith(inside)]
        self.assertEqual(
            {file.removeprefix(inside).split("/")[0] for file in files}, {"adapters", "common", "loader"}
        )
        self.assertIn("Total Tests: 0", run(cached("CMAKE_CTEST_COMMAND"), "--test-dir", self.build, "-N"))
        self.assertEqual(list(self.build.rglob("CPack*.cmake")), [])

    def test_the_parent_gets_the_headers_and_no_flags(self):
        self.assertEqual(self.flags_of("load_tensor.c"), [f"-I{self.fetched}/include"])
        self.assertEqual(self.flags_of("bystander.c"), [])
