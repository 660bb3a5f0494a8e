"""What the tests that act as Memquay's users share: an installed copy, and the tools that built it."""

import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import BUILD, SOURCE, CommandTest, encode, environment, f32

EXAMPLE = SOURCE / "examples/load_tensor.c"
BUILD_TIMEOUT = 280


def attempt(*words, **env):
    env = environment(**{"LD_LIBRARY_PATH": None, "DESTDIR": None, **env})
    return subprocess.run(words, env=env, capture_output=True, text=True, timeout=BUILD_TIMEOUT, check=False)


def run(*words, **env):
    done = attempt(*words, **env)
    assert done.returncode == 0, f"{shlex.join(map(str, words))}\n{done.stdout}{done.stderr}"
    return done.stdout


def need(program):
    if not shutil.which(program):
        raise unittest.SkipTest(f"it needs {program}")
    return program


def cached(name):
    lines = (BUILD / "CMakeCache.txt").read_text(encoding="utf-8").splitlines()
    return next(line.partition("=")[2] for line in lines if line.startswith(f"{name}:"))


def build_project(source, build, *options, **env):
    """With this build's compiler and generator."""
    env = {"CC": cached("CMAKE_C_COMPILER"), "CMAKE_GENERATOR": cached("CMAKE_GENERATOR"), **env}
    run(cached("CMAKE_COMMAND"), "-S", source, "-B", build, *options, **env)
    run(cached("CMAKE_COMMAND"), "--build", build, "--parallel", "2", **env)


class UserTest(CommandTest):
    @classmethod
    def shared_folder(cls):
        """For all of the class's tests."""
        folder = tempfile.TemporaryDirectory(prefix="memquay-user-")
        cls.addClassCleanup(folder.cleanup)
        return Path(folder.name).resolve()

    def assert_example_works(self, example, **env):
        model = self.write("model.safetensors", encode({"other": f32(9), "w": f32(1.5, -2, 3)}))
        self.assertEqual(run(example, model, "w", **env).split(), ["1.5", "-2", "3"])


class InstalledTest(UserTest):
    """On an installed tree whose prefix has been moved."""

    @classmethod
    def setUpClass(cls):
        first = cls.shared_folder() / "first"
        run(cached("CMAKE_COMMAND"), "--install", BUILD, "--prefix", first)
        cls.prefix = first.rename(first.with_name("moved"))
        cls.program = cls.prefix / "bin/memquay"
        cls.library = cls.prefix / cached("CMAKE_INSTALL_LIBDIR")
        cls.compiler = cached("CMAKE_C_COMPILER")
