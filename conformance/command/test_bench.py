"""memquay bench, on a small file: the form of its report, and never its speed."""

import json
import os
import subprocess
import sys
import tempfile
from xml.etree import ElementTree

from support import SOURCE, WITH_MISFIT, CommandTest

SMALL = ("bench", "--size", "4M", "--runs", "2", "--folder", ".")


class Bench(CommandTest):
    def test_each_row_is_checked_and_stands_beside_its_baseline_and_the_link(self):
        report = self.report(*SMALL)
        self.assertEqual((report["device"], report["runs"], report["stream"]), ("host:0", 2, "adopted"))
        rows = {row["name"]: row for row in report["rows"]}
        self.assertEqual(len(rows), len(report["rows"]))
        self.assertEqual(rows["cached file"]["bytes"], 4 << 20)
        for name, row in rows.items():
            with self.subTest(name):
                self.assertIs(row["checked"], True)
                self.assertRegex(row["baseline"], r"\w")
                for other in ("link", "baseline") if "of_link" in row else ("baseline",):
                    ratio = row["gb_per_second"] / row[f"{other}_gb_per_second"]
                    self.assertGreater(ratio, 0)
                    self.assertAlmostEqual(row[f"of_{other}"] / ratio, 1, places=3)

    def test_it_says_when_the_streams_are_memquays_own(self):
        own = (*SMALL, "--stream", "own", "--only", "calls", "--only", "sharing")
        self.assertEqual(self.report(*own)["stream"], "own")
        self.assertIn("Memquay's own streams", self.memquay(*own).stdout)

    def test_file_rows_name_the_route_that_ran(self):
        report = self.report(*SMALL, "--only", "files", "--only", "disk", env={"MQY_FILE_ROUTE": "buffered"})
        self.assertEqual({row["route"].split(",")[0] for row in report["rows"]}, {"buffered"})

    def test_streaming_keeps_first_reads_apart_from_repeats_and_says_what_it_cannot_run(self):
        report = self.report(*SMALL, "--only", "streaming")
        names = ["cached file, first read", "cached file, read again"]
        for origin in ("cached file", "cache folder"):
            names += [f"256 KiB layers, {origin}, {sweep}" for sweep in ("first sweep", "later sweeps")]
        self.assertEqual([row["name"] for row in report["rows"]], names)
        self.assertEqual([row["name"] for row in report["skipped"]], ["F32 to BF16 beside 2 ms kernels"])

    def test_the_probe_runs_alone_with_a_thread_for_each_cpu(self):
        cpus = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, cpus)
        os.sched_setaffinity(0, {min(cpus)})
        (row,) = self.report(*SMALL, "--only", "probe")["rows"]
        self.assertRegex(row["baseline"], "^1 thread")

    def test_each_disk_row_runs_or_says_why_not_at_a_size_that_is_not_whole_pages(self):
        report = self.report(*SMALL, "--only", "disk", "--size", "1025K")
        self.assertCountEqual(
            [row["name"] for row in report["rows"] + report["skipped"]],
            ["uncached file", "device to a new file, synced", "device to a new file, not synced"],
        )
        self.assertTrue(all(row["route"] for row in report["rows"]))

    def test_a_file_that_stays_in_memory_does_not_pass_for_uncached(self):
        if not os.access("/dev/shm", os.W_OK):
            self.skipTest("there is no tmpfs to write to")
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            skipped = self.report(*SMALL, "--only", "disk", "--folder", folder)["skipped"][0]
        self.assertEqual(skipped["name"], "uncached file")
        self.assertIn("page cache", skipped["reason"])

    def test_migration_moves_one_percent_or_says_why_it_was_skipped(self):
        alone = self.report(*SMALL, "--only", "migrations")
        self.assertIn("MQY_HOST_DEVICES", alone["skipped"][-1]["reason"])
        paired = self.report(*SMALL, "--only", "migrations", env={"MQY_HOST_DEVICES": "2"})
        self.assertEqual(paired["skipped"], [])
        self.assertEqual(paired["rows"][-1]["migrated_bytes"], (4 << 20) // 10000 * 100)

    def test_blocks_move_each_way_and_pointers_need_addresses(self):
        report = self.report(*SMALL, "--only", "blocks")
        self.assertEqual((len(report["rows"]), report["skipped"]), (17, []))
        report = self.report(*SMALL, "--only", "blocks", env={"MQY_HOST_HANDLES": "on"})
        self.assertEqual((len(report["rows"]), len(report["skipped"])), (11, 6))

    def test_eviction_sweeps_the_whole_size_against_the_link_and_scales_its_small_buffers(self):
        report = self.report(*SMALL, "--only", "eviction")
        *sweeps, clean, dirty = report["rows"]
        sizes = ("64 KiB", "16 KiB")
        names = [f"sweep {size} layers from pinned memory" for size in sizes]
        for origin in ("a cached file", "a cache folder"):
            names += [f"sweep {size} layers from {origin}" for size in sizes]
            names.append(f"{names[-1]}, 3 ahead")
        names += [f"rewrite {size} layers, to the {end}" for size in sizes for end in ("device", "host")]
        self.assertEqual([row["name"] for row in sweeps], names)
        for row in sweeps:
            self.assertEqual((row["bytes"], row["of_baseline"]), (4 << 20, row["of_link"]))
        for row, kind in ((clean, "clean"), (dirty, "dirty")):
            self.assertEqual(
                (row["name"], row["baseline"]), (f"evict one of 160 {kind} buffers", "one of 16")
            )
            self.assertAlmostEqual(row["cost"] * row["of_baseline"], 1, places=3)
        self.assertEqual([row["name"] for row in report["skipped"]], ["the driver, both ways at once"])

    def test_eviction_ignores_the_users_limits_and_cache_folder(self):
        limits = {f"MQY_{tier}_SOFT_LIMIT": "64K" for tier in ("PINNED", "SYSTEM")}
        self.report(*SMALL, "--only", "eviction", env={**limits, "MQY_CACHE_FOLDER": "users"})

    def test_paging_counts_pages_and_the_layers_that_move(self):
        rows = self.report(*SMALL, "--only", "paging")["rows"]
        self.assertEqual(
            {row["name"]: row["figure"]["value"] for row in rows if "figure" in row},
            {
                "1 MiB of a new 200 GiB buffer": 1,
                "a loop of 35 layers, where 32 fit": 6,
                "a loop of 40 layers, where 32 fit": 11,
                "a loop of 64 layers, where 32 fit": 35,
            },
        )

    def test_sleep_and_sharing_take_four_times_the_size_or_say_why_not(self):
        groups = ("--only", "sleep", "--only", "sharing")
        self.assertEqual([row["bytes"] for row in self.report(*SMALL, *groups)["rows"]], [16 << 20] * 4)
        without = self.report(*SMALL, *groups, env={"MQY_HOST_HANDLES": "on"})
        self.assertEqual(
            [row["reason"] for row in without["skipped"]],
            ["the device has no paging", "the device cannot share memory between processes"],
        )

    def test_scaling_sets_ten_times_the_work_beside_its_tenth(self):
        for devices in ("1", "2"):
            report = self.report(*SMALL, "--only", "scaling", env={"MQY_HOST_DEVICES": devices})
            where = "one device" if devices == "1" else "two devices"
            self.assertEqual(
                [(row["name"], row["baseline"]) for row in report["rows"]],
                [
                    ("whole view of 100 blocks", "10 of them"),
                    ("100 held writes, then launches", "10 of them"),
                    ("100 held writes and launches in turn", "10 of them"),
                    ("100 overlapping views", "10 of them"),
                    (f"100 scattered writes on {where}", "10 of them"),
                    ("100 column writes", "10 of them"),
                    ("20 held releases: wrapped", "2 of them"),
                    ("20 held releases: mapped", "2 of them"),
                    ("10 held releases: persistent", "1 of them"),
                ],
            )
            for row in report["rows"]:
                self.assertAlmostEqual(row["cost"] * row["of_baseline"], 1, places=3)

    def test_only_the_named_groups_run(self):
        rows = self.report(*SMALL, "--only", "fills", "--only", "FILES")["rows"]
        self.assertEqual({row["name"].split()[0] for row in rows}, {"cached", "checkpoint,", "fill,"})

    def test_the_table_has_the_rows_of_the_json(self):
        text = self.memquay(*SMALL).stdout
        self.assertIn("checked", text)
        for row in self.report(*SMALL)["rows"]:
            self.assertIn(row["name"], text)

    def test_the_test_file_is_not_left_behind(self):
        self.memquay(*SMALL)
        self.assertEqual(os.listdir(self.folder), [])

    def test_a_missing_folder_is_named(self):
        self.assert_fails([*SMALL, "--folder", "absent"], "absent/", "No such file")
        self.assert_fails(["bench", "--size", "1M"], "absent/", "No such file", env={"TMPDIR": "absent"})

    def test_an_adapter_without_a_baseline_is_named(self):
        self.assert_fails(SMALL, "baseline", "misfit", env=WITH_MISFIT)


class Peers(CommandTest):
    def test_a_target_is_held_only_when_every_figure_that_it_needs_is_there(self):
        figures = [
            ("two-cores", "Memquay", 30),
            ("two-cores", "KvikIO", 15),
            ("cached", "Memquay", 40),
            ("cached", "Memquay, read again", 50),
            ("cached", "KvikIO", 45),
            ("scattered", "Memquay", 29),
            ("scattered", "KvikIO", 10),
            ("checkpoint", "Memquay", 45),
            ("checkpoint", "safetensors", 5),
            ("checkpoint", "InstantTensor", None),
        ]
        entries = [{"row": row, "who": who, "rate": rate, "link": 50} for row, who, rate in figures]
        report = {
            "device": "<a> & b",
            "cpus": 2,
            "runs": 1,
            "stream": "adopted",
            "settings": {},
            "figures": entries,
        }
        given = self.write("given.json", json.dumps(report).encode())
        script = [sys.executable, "-B", SOURCE / "tools/compare_peers.py"]
        subprocess.run([*script, "--redraw", given, "--out", self.folder], check=True, capture_output=True)
        self.assertEqual(
            json.loads((self.folder / "peers.json").read_text())["verdicts"],
            {"cached": "missed", "two-cores": "held", "scattered": "missed", "checkpoint": "undecided"},
        )
        for words in ("InstantTensor: not run", "read again: 50.0", "on an adopted stream"):
            self.assertIn(words, (self.folder / "peers.md").read_text())
        self.assertIn("<a> & b", "".join(ElementTree.parse(self.folder / "peers.svg").getroot().itertext()))
