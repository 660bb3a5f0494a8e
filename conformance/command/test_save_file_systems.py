"""memquay load --save: who may read the file, and file systems that lack calls."""

import errno
import os
import struct

from support import CommandTest, Tensor, decode, encode, preloading

TENSORS = {"w": Tensor("U8", [1_500_000], bytes(range(250)) * 6000)}
ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
STRANGER = 4321


def poor(**causes):
    """The environment in which those calls of poor_file_system.c fail."""
    return {
        **preloading("poor-file-system"),
        **{f"POOR_{call}": cause for call, cause in causes.items()},
    }


def acl(stranger, group, others):
    """As Linux stores it: the owner, one named user, the group, the mask and the others."""
    entries = [(1, 6, -1), (2, stranger, STRANGER), (4, group, -1), (16, 4, -1), (32, others, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *fields) for fields in entries)


class SaveTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.words = ["load", self.write("model.safetensors", encode(TENSORS)), "--save", "out/saved"]
        self.saved = self.write("out/saved", b"precious")
        self.saved.chmod(0o640)

    def assert_saves(self, mode, **options):
        self.report(*self.words, **options)
        self.assertTrue(decode(self.saved.read_bytes())[0] == TENSORS)
        self.assertEqual(oct(self.saved.lstat().st_mode & 0o777), oct(mode))
        self.assertEqual(os.listdir(self.saved.parent), ["saved"])


class Access(SaveTest):
    def set_attribute(self, path, name, value):
        try:
            os.setxattr(path, name, value)
        except OSError as error:
            self.skipTest(f"this file system takes no {name}: {error}")

    def give_away(self):
        try:
            os.chown(self.saved, STRANGER, STRANGER)
        except OSError as error:
            self.skipTest(f"this user cannot give a file away: {error}")

    def test_the_owner_and_the_group_stay(self):
        self.give_away()
        self.assert_saves(0o640)
        self.assertEqual((self.saved.stat().st_uid, self.saved.stat().st_gid), (STRANGER, STRANGER))

    def test_nobody_gains_where_the_group_cannot_stay(self):
        for before, after in [(0o640, 0o600), (0o604, 0o600), (0o664, 0o644)]:
            self.give_away()
            self.saved.chmod(before)
            self.assert_saves(after, env=poor(chown=errno.EPERM))

    def test_an_acl_and_other_attributes_stay(self):
        attributes = {ACL: acl(stranger=4, group=0, others=0), "user.origin": b"hub"}
        for name, value in attributes.items():
            self.set_attribute(self.saved, name, value)
        self.assert_saves(0o640)
        self.assertEqual({name: os.getxattr(self.saved, name) for name in attributes}, attributes)

    def test_nobody_gains_where_the_acl_cannot_stay(self):
        self.set_attribute(self.saved, ACL, acl(stranger=0, group=4, others=4))
        self.assert_saves(0o600, env=poor(set_attribute=errno.ENOTSUP))

    def test_a_folders_default_acl_is_for_new_files_alone(self):
        self.set_attribute(self.saved.parent, DEFAULT_ACL, acl(stranger=4, group=0, others=0))
        self.assert_saves(0o640)
        self.assertNotIn(ACL, os.listxattr(self.saved))
        self.saved.unlink()
        self.assert_saves(0o640, umask=0o022)
        self.assertEqual(os.getxattr(self.saved, ACL), acl(stranger=4, group=0, others=0))

    def test_a_file_that_a_private_folder_hid_stays_private(self):
        hidden = self.write("private/blob", b"old")
        hidden.chmod(0o644)
        hidden.parent.chmod(0o700)
        self.saved.unlink()
        self.saved.symlink_to(hidden)
        self.assert_saves(0o600)

    def test_the_file_is_private_until_it_gets_its_mode(self):
        self.assert_saves(0o600, env=poor(chmod=errno.ENOSYS, chown=errno.ENOSYS), umask=0)


class PoorFileSystems(SaveTest):
    def test_saving_needs_no_rename_link_or_sync(self):
        for causes in [
            {"rename_over": errno.EPERM},
            {"rename": errno.ENOSYS},
            {"rename": errno.ENOTSUP, "link": errno.EPERM},
            {"rename_over": errno.EBUSY, "unlink_old": errno.EBUSY},
            {"sync_folder": errno.EINVAL},
            {"sync_folder": errno.ENOTSUP, "sync_file": errno.ENOSYS},
        ]:
            with self.subTest(causes):
                self.saved.write_bytes(b"precious")
                self.assert_saves(0o640, env=poor(**causes))
        self.saved.unlink()
        self.assert_saves(0o644, env=poor(rename=errno.ENOSYS, link=errno.ENOSYS), umask=0o022)

    def test_without_rename_no_other_name_changes(self):
        blob = self.saved.rename(self.folder / "blob")
        for make_link in (os.symlink, os.link):
            make_link(blob, self.saved)
            mounted = poor(rename=errno.EBUSY, unlink_old=errno.EBUSY)
            self.assert_fails(self.words, "cannot replace", env=mounted)
            self.assert_saves(0o640, env=poor(rename=errno.ENOSYS, link=errno.ENOSYS))
            self.assertEqual(blob.read_bytes(), b"precious")
            self.saved.unlink()

    def test_a_late_error_leaves_the_old_file_and_no_other(self):
        for call, cause in [("close", errno.EDQUOT), ("sync_file", errno.EIO), ("rename", errno.EIO)]:
            self.assert_fails(self.words, "out/saved", os.strerror(cause), env=poor(**{call: cause}))
            self.assertEqual(self.saved.read_bytes(), b"precious")
            self.assertEqual(os.listdir(self.saved.parent), ["saved"])

    def test_a_copy_that_fails_leaves_the_whole_new_file_and_names_it(self):
        env = poor(rename=errno.ENOSYS, link=errno.ENOSYS, write_copy=errno.ENOSPC)
        message = self.assert_fails(self.words, "No space left", env=env)
        (left,) = self.saved.parent.iterdir()
        self.assertIn(left.name, message)
        self.assertTrue(decode(left.read_bytes())[0] == TENSORS)

    def test_a_report_that_fails_at_its_close_is_a_failure(self):
        with open(self.folder / "report", "wb") as report:
            self.assert_fails(
                ["info"], "standard output", "quota", stdout=report, env=poor(close=errno.EDQUOT)
            )
