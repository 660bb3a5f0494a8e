"""Opening a checkpoint under a limit on address space gives its text whole, or an error."""

import ctypes
import os
import resource
from pathlib import Path

from support import BUILD, CommandTest, encode

MIB = 1 << 20
WHOLE, REFUSED, WRONG = 0, 1, 2


def open_with_room(library, path, room, size):
    """In a child, which never returns."""
    status = WRONG
    try:
        checkpoint, key, value = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + room, used + room))
        if library.mqy_checkpoint_open(None, bytes(path), ctypes.byref(checkpoint)) != 0:
            status = REFUSED if b"out of host memory" in library.mqy_last_error() else WRONG
        else:
            library.mqy_checkpoint_metadata(checkpoint, ctypes.c_size_t(0), *map(ctypes.byref, (key, value)))
            status = WHOLE if library.strlen(key) + library.strlen(value) == size else WRONG
    finally:
        os._exit(status)


class MemoryLimit(CommandTest):
    def test_a_long_key_or_value_opens_whole_or_is_refused(self):
        library = ctypes.CDLL(BUILD / "lib/libmemquay-checkpoint.so")
        library.mqy_last_error.restype = ctypes.c_char_p
        # A buffer that doubles has to grow at the closing quote of one of these.
        for size in (2 * MIB - 2, 2 * MIB):
            for metadata in ({"": "x" * size}, {"x" * size: ""}):
                path = self.write("model.safetensors", encode({}, metadata))
                statuses = set()
                for room in (*range(0, 8 * MIB, MIB), 64 * MIB):
                    child = os.fork()
                    if child == 0:
                        open_with_room(library, path, room, size)
                    statuses.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
                self.assertEqual(statuses, {WHOLE, REFUSED})
