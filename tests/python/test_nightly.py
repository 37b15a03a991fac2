"""scripts/nightly, run for real, and the Slurm script that calls it."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from samebits import _executable

ROOT = Path(__file__).resolve().parents[2]
NIGHTLY = ROOT / "scripts" / "nightly"
SAMEBITS = os.path.abspath(_executable.executable())
SMALL = ["--quick", "--op", "sum", "--format", "float64", "--backend", "samebits-cpu"]
FAULT = ["--plant", "dropped-term", "--backend", "planted/*"]
GATE = ["gate", "--allow-untested-gpu"]


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "the nights"
        self.baseline = self.state / "baseline.json.zst"

    def start(self, *command, **env):
        given = {**os.environ, "SAMEBITS_EXECUTABLE": SAMEBITS, **env}
        return subprocess.run(
            list(map(str, command)),
            env={name: str(value) for name, value in given.items() if value is not None},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def nightly(self, night, *arguments, status=0, **env):
        which = ["--night", night] if night else []
        done = self.start(NIGHTLY, *arguments, "--state", self.state, *which, **env)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def run(self, night, name, *arguments, **options):
        named = ["--name", name, "--label", name]
        return self.nightly(night, "run", *named, *SMALL, *arguments, **options)

    def file(self, night, name):
        return self.state / "nights" / str(night) / name

    def baseline_is(self, night):
        return self.baseline.read_bytes() == self.file(night, "report.json.zst").read_bytes()

    def absent(self, night):
        done = self.start(SAMEBITS, "merge", "--json", self.file(night, "report.json.zst"))
        return {a["name"]: (a["why"], a["detail"]) for a in json.loads(done.stdout)["absent"]}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def failures_in(junit):
    return ElementTree.parse(junit).findall(".//failure")


def test_only_a_good_night_becomes_the_baseline(site):
    def night(number, *on_b, status=0):
        site.run(number, "node-a")
        site.run(number, "node-b", *on_b)
        return site.nightly(number, *GATE, "--keep", 2, status=status)

    assert "NO BASELINE" in night(8).stderr
    assert "NO BASELINE" in site.file(8, "summary.md").read_text()
    assert site.baseline_is(8)

    assert "BASELINE" not in night(9).stderr
    assert site.baseline_is(9)
    assert not failures_in(site.file(9, "junit.xml"))

    # A fault fails every night until someone acts.
    for number in 10, 11:
        assert "node-b" in night(number, *FAULT, status=1).stdout
        assert site.baseline_is(9)
    assert failures_in(site.file(11, "junit.xml"))
    assert "sum/float64" in site.file(11, "summary.md").read_text()
    assert "node-b" in site.file(11, "page.html").read_text()
    assert {folder.name for folder in site.state.glob("nights/*")} == {"9", "10", "11"}

    site.nightly(None, "accept")
    assert site.file(11, "result").read_text() == "accepted\n"
    night(12, *FAULT)
    assert site.baseline_is(12)

    # Gating an earlier night again does not turn the baseline back.
    site.nightly(11, *GATE)
    assert site.baseline_is(12)


def test_every_kind_of_absence_fails_the_night_until_a_rerun(site, tmp_path):
    slow = script(tmp_path / "slow", "exec sleep 600")
    site.run(1, "good")
    site.run(1, "slow", "--limit", 1, status=2, SAMEBITS_EXECUTABLE=slow)
    site.run(1, "failing")
    site.run(1, "failing", "--nonesuch", status=2)
    site.run(1, "damaged")
    damaged = site.file(1, "nodes/damaged.json.zst")
    damaged.write_bytes(damaged.read_bytes()[:200])

    site.nightly(1, *GATE, "--expect", "good,silent,damaged", status=1)
    absent = site.absent(1)
    assert {name: why for name, (why, _) in absent.items()} == {
        "slow": "slow",
        "failing": "failed",
        "damaged": "failed",
        "silent": "dead",
    }
    assert "nonesuch" in absent["failing"][1]
    assert not site.baseline.exists()

    for name in absent:
        site.run(1, name)
    site.nightly(1, *GATE, "--expect", "good,silent,damaged")
    assert site.baseline_is(1)


def test_a_night_without_reports_or_with_a_bad_baseline_is_no_pass(site):
    site.nightly(1, "--allow-untested-gpu", *SMALL)
    assert "no node left a whole report" in site.nightly(None, *GATE, status=2).stderr

    site.baseline.write_text("damaged")
    site.nightly(2, "--allow-untested-gpu", *SMALL, status=2)
    assert "UNFINISHED" in site.file(2, "summary.md").read_text()

    site.baseline.unlink()
    assert "WAS LOST, and is restored from night 1" in site.nightly(2, *GATE).stderr
    assert site.baseline_is(2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gat"], "no step 'gat'"),
        (["gate", "--quick"], "gate has no option --quick"),
        (["run", "--policy", "p.toml"], "run has no option --policy"),
        (["gate", "--keep=0"], "--keep"),
        (["run", "--night", "../up"], "--night"),
        (["run", "--name", "a/b"], "--name"),
        (["accept"], "no night"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(site, arguments, message):
    assert message in site.nightly(None, *arguments, status=2).stderr
    assert not site.state.exists()


def test_a_state_that_cannot_be_written_is_no_failed_gate(site):
    site.state.touch()
    assert "cannot write in" in site.nightly(1, *SMALL, status=2).stderr


def test_a_copy_finds_samebits_on_the_path(site, tmp_path):
    copy = shutil.copy(NIGHTLY, tmp_path)
    path = f"{Path(SAMEBITS).parent}:{os.environ['PATH']}"
    done = site.start(copy, "--allow-untested-gpu", *SMALL, SAMEBITS_EXECUTABLE=None, PATH=path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "samebits-nights" / "baseline.json.zst").exists()


def test_the_slurm_script_with_stand_ins_for_slurm(site, tmp_path):
    script(tmp_path / "slurm" / "scontrol", '[[ $* == "show hostnames n[1-2]" ]] && seq -f n%g 2')
    script(
        tmp_path / "slurm" / "srun",
        """while [[ $1 == --* ]]; do shift; done
        for node in $LIVE; do SLURMD_NODENAME=$node "$@" || exit; done
        [[ $LIVE == "n1 n2" ]]""",
    )

    def job(number, live, *more):
        return site.start(
            ROOT / "examples" / "nightly" / "slurm.sh",
            *SMALL,
            "--allow-untested-gpu",
            *more,
            PATH=f"{tmp_path / 'slurm'}:{os.environ['PATH']}",
            SAMEBITS_NIGHTLY=NIGHTLY,
            SAMEBITS_STATE=site.state,
            SLURM_JOB_ID=number,
            SLURM_JOB_NODELIST="n[1-2]",
            LIVE=live,
        )

    assert job(99, "n1 n2").returncode == 0
    assert job(100, "n1").returncode == 1
    (good,), (partial,) = (site.state.glob(f"nights/*.{number}") for number in (99, 100))
    assert site.baseline_is(good.name)
    assert list(site.absent(partial.name)) == ["n2"]

    (tmp_path / "p.toml").write_text("[absent]\nmax = 1")
    assert job(101, "n1", "--policy", "p.toml").returncode == 0
