import os

import pytest

from tickwire_engine.cores import usable_cores

V2 = "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate"
V1 = "40 31 0:35 {} /sys/fs/cgroup/cpu,cpuacct rw,nosuid - cgroup cgroup rw,cpu,cpuacct"
DISK = "24 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"


def v1_quota(folder, quota):
    folder = f"cpu,cpuacct/{folder}"
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("membership", "mount", "files", "cores"),
    [
        ("0::/", V2, {"cpu.max": "max 100000"}, 64),
        ("0::/", V2, {"cpu.max": "250000 100000"}, 3),
        ("0::/", V2, {"cpu.max": "10000 100000"}, 1),
        ("0::/", V2, {"cpu.max": "9900000 100000"}, 64),
        ("0::/job/step", V2, {"job/cpu.max": "400000 100000", "job/step/cpu.max": "max 100000"}, 4),
        ("0::/job/step", V2, {"job/cpu.max": "400000 100000", "job/step/cpu.max": "2000 1000"}, 2),
        ("0::/mine", V2, {"other/cpu.max": "100000 100000"}, 64),
        ("4:cpu,cpuacct:/job\n0::/", V1.format("/"), v1_quota("job", 500000), 5),
        ("4:cpu,cpuacct:/job", V1.format("/"), v1_quota("job", -1), 64),
        ("4:cpu,cpuacct:/docker/a1", V1.format("/docker/a1"), v1_quota("", 200000), 2),
    ],
)
def test_the_tightest_quota_around_the_process_counts(
    tmp_path, monkeypatch, membership, mount, files, cores
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    files |= {"proc/self/cgroup": membership, "proc/self/mountinfo": f"{DISK}\n{mount}"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_cores(tmp_path) == cores


def test_without_cgroups_or_affinity_every_core_counts(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity")
    assert usable_cores(tmp_path) == os.cpu_count()
