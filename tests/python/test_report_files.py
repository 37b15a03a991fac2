"""How reports may be stored and given, and what is refused. None of this needs PyTorch."""

import gzip
import json
import lzma
import os
import random
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import jsonschema
import pytest

from samebits import _executable

ROOT = Path(__file__).resolve().parents[2]
OLD = ROOT / "tests/reports/samples/version1.json"
NEW = ROOT / "tests/reports/samples/version2.json"
AUDIT = ROOT / "tests/reports/samples/version3.json"
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
HEAD = b'{"format":"samebits-report","version":2,'


@pytest.fixture
def merged(samebits, tmp_path):
    """The bytes that merging these writes."""

    def call(*reports):
        done = samebits("merge", *reports, "-o", "merged.out")
        assert done.returncode == 0, done.stderr
        return (tmp_path / "merged.out").read_bytes()

    return call


@pytest.fixture
def refusal(samebits, tmp_path):
    def call(content, name="bad.json"):
        (tmp_path / name).write_bytes(content)
        done = samebits("merge", OLD, name)
        assert (done.returncode, done.stdout) == (2, "")
        assert done.stderr.startswith(f"samebits: cannot read {name}: ")
        return done.stderr

    return call


def write_fleet(folder, machines):
    """Copies of the two samples under other names."""
    folder.mkdir()
    for number in range(machines):
        report = json.loads((OLD if number % 3 else NEW).read_text())
        report["runs"][0]["name"] = f"node-{number:02}"
        (folder / f"{number}.json").write_text(json.dumps(report))
    return sorted(folder.iterdir())


def zstd_frame(content):
    """Of raw blocks, which needs no library."""
    blocks = [content[at : at + 1024] for at in range(0, len(content), 1024)] + [b""]
    headers = [(len(block) << 3 | (not block)).to_bytes(3, "little") for block in blocks]
    return b"\x28\xb5\x2f\xfd\0\0" + b"".join(map(bytes.__add__, headers, blocks))


def whole_numbers(text):
    return json.loads(
        text, parse_float=lambda word: int(word[:-2]) if word[1:] == ".0" else float(word)
    )


@pytest.mark.parametrize("sample", [OLD, NEW, AUDIT], ids=["version 1", "version 2", "version 3"])
def test_a_real_report_opens_whole(merged, sample):
    before = json.loads(sample.read_text())
    jsonschema.validate(before, SCHEMA)
    assert json.loads(merged(sample)) == {**before, "version": 3}


FORMS = {
    "mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16LE": lambda text: f"\ufeff{text}".encode("utf-16-le"),
    "UTF-16BE": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "sorted": lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True).encode(),
    "1 for 1.0": lambda text: json.dumps(whole_numbers(text)).encode(),
    "1.0 for 1": lambda text: json.dumps(json.loads(text, parse_int=float)).encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "gzip members": lambda text: b"".join(
        gzip.compress(t.encode()) for t in (text[:99], text[99:])
    ),
    "zstd frames": lambda text: b"".join(zstd_frame(t.encode()) for t in (text[:99], text[99:])),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_reads_the_same_however_it_was_saved(merged, tmp_path, form):
    write_fleet(tmp_path / "fleet", 34)
    for original in (NEW.read_text(), merged("fleet").decode()):
        text = original.replace('"AMD EPYC"', '"é\U0001f5a5 \\"{"')
        assert text != original
        (tmp_path / "plain").write_bytes(text.encode())
        (tmp_path / "saved").write_bytes(FORMS[form](text))
        assert merged("saved") == merged("plain") == merged("plain", "saved")


@pytest.mark.parametrize(("name", "magic"), [("m.gz", b"\x1f\x8b"), ("m.zst", b"\x28\xb5\x2f\xfd")])
def test_the_output_is_compressed_by_its_name(samebits, merged, tmp_path, name, magic):
    large = ROOT / "examples/second-machine.json"
    assert samebits("merge", large, NEW, "-o", name).returncode == 0
    packed = (tmp_path / name).read_bytes()
    assert packed.startswith(magic)
    assert merged(name) == merged(large, NEW)
    if name == "m.gz":
        assert gzip.decompress(packed) == merged(name)


def test_a_pipe_will_do(merged):
    command = [_executable.executable(), "merge", "-", "-o", "/dev/stdout"]
    done = subprocess.run(command, input=gzip.compress(NEW.read_bytes()), capture_output=True)
    assert done.stdout.startswith(merged(NEW))


@pytest.mark.parametrize("machines", [5, 40])
def test_merging_ignores_order_and_grouping(merged, tmp_path, machines):
    files = write_fleet(tmp_path / "fleet", machines)
    namesake = json.loads(files[0].read_text())
    namesake["runs"][0]["cases"].pop()
    files.append(tmp_path / "fleet/namesake.json")
    files[-1].write_text(json.dumps(namesake))
    whole = merged("fleet")
    assert len(json.loads(whole)["runs"]) == machines + 1
    random.Random(1).shuffle(files)
    assert merged(*files, files[0]) == whole
    (tmp_path / "part").write_bytes(merged(*files[2:]))
    assert merged(*files[:3], "part") == whole
    (tmp_path / "whole").write_bytes(whole)
    assert merged("whole") == whole


def test_a_large_file_stores_each_record_once_and_loses_nothing(merged, tmp_path):
    files = write_fleet(tmp_path / "fleet", 40)
    report = json.loads(merged("fleet"))
    jsonschema.validate(report, SCHEMA)
    shared = report["shared"]
    assert len(shared["cases"]) <= 10
    for case in shared["cases"]:
        case["results"] = [
            {"backends": shared["backends"][one["backends"]], **shared["outcomes"][one["outcome"]]}
            for one in case["results"]
        ]
    runs = [{**run, "cases": [shared["cases"][n] for n in run["cases"]]} for run in report["runs"]]
    originals = [json.loads(file.read_text())["runs"][0] for file in files]
    assert runs == sorted(originals, key=lambda run: run["name"])
    for split in report["comparison"]["splits"]:
        members = [member for group in split["groups"] for member in group["members"]]
        assert len(members) < 20
        assert {n for one in members for n in (one["run"], *one.get("also", ()))} == set(range(40))


def test_a_large_fleet_has_the_answers_of_a_small_one(samebits, tmp_path):
    write_fleet(tmp_path / "few", 6)
    write_fleet(tmp_path / "many", 60)
    few, many = (json.loads(samebits("merge", name, "--json").stdout) for name in ("few", "many"))
    assert few["libraries"] == many["libraries"]
    assert few["known"]
    for small, large in zip(few["known"], many["known"]):
        listed = sum(1 + finding.get("more_machines", 0) for finding in large["findings"])
        assert listed == large["count"] == 10 * small["count"]


def test_a_folder_is_searched_to_any_depth(samebits, merged, tmp_path):
    folder = tmp_path / "night"
    (folder / "a/b").mkdir(parents=True)
    shutil.copy(OLD, folder / "a/report.JSON")
    (folder / "a/b/report.json.gz").write_bytes(gzip.compress(NEW.read_bytes()))
    (folder / "a/b/loop").symlink_to(folder)
    for other in (".samebits-0.tmp", "._report.json", "report.json.part", "log.txt"):
        (folder / other).write_text("{")
    assert merged("night") == merged(OLD, NEW)
    said = samebits("check", "night").stderr
    assert said == "Not read as reports: night/log.txt and night/report.json.part\n"


def test_the_output_and_the_baseline_in_a_folder_hide_no_loss(samebits, tmp_path):
    files = write_fleet(tmp_path / "night", 2)
    assert samebits("merge", "night", "-o", "night/all.json").returncode == 0
    report = json.loads(files[0].read_text())
    report["runs"][0]["cases"].pop()
    files[0].write_text(json.dumps(report))
    assert samebits("check", "night", "--baseline", "night/all.json").returncode == 1
    again = samebits("merge", "night", "-o", "night/all.json", "--json")
    assert len(json.loads(again.stdout)["machines"]) == 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda file: None, "night: the folder holds no report"),
        (lambda file: file.write_bytes(NEW.read_bytes()[:-99]), "the file is truncated"),
        (lambda file: file.symlink_to("nowhere"), "x.json: No such file"),
        (os.mkfifo, "x.json: it is not a regular file"),
    ],
)
def test_nothing_wrong_in_a_folder_is_skipped(samebits, tmp_path, make, cause):
    (tmp_path / "night").mkdir()
    make(tmp_path / "night/x.json")
    done = samebits("merge", NEW, "night")
    assert done.returncode == 2
    assert cause in done.stderr


def test_other_archives_are_named(refusal, tmp_path):
    with tarfile.open(tmp_path / "t", "w:gz") as tar:
        tar.add(NEW, "r.json")
    with zipfile.ZipFile(tmp_path / "z", "w") as archive:
        archive.write(NEW, "r.json")
    assert "a tar archive" in refusal((tmp_path / "t").read_bytes())
    assert "a zip archive" in refusal((tmp_path / "z").read_bytes())
    assert "an xz file" in refusal(lzma.compress(b"{}"))
    assert "compressed twice" in refusal(gzip.compress(gzip.compress(b"{}")))


def test_damaged_compression_is_refused(refusal):
    packed = gzip.compress(NEW.read_bytes())
    assert "truncated" in refusal(packed[:-4])
    assert "truncated" in refusal(zstd_frame(NEW.read_bytes())[:-3])
    assert "gzip data is damaged" in refusal(packed[:-8] + bytes(8))
    assert "zstd data is damaged" in refusal(zstd_frame(NEW.read_bytes()) + b"more bytes")


@pytest.mark.parametrize(
    ("start", "piece", "cause"),
    [
        (b"", b"\0", "byte 1 is zero"),
        (b"", b" ", "over the limit of 4 MiB"),
        (HEAD + b'"runs":[{"name":"', b"x", "over the limit of 4 MiB"),
        (HEAD + b'"absent":[', b"{},", "over the limit of 524,288 values"),
        (HEAD + b'"absent":[', b'"' + b"x" * 999 + b'",', "bytes of text"),
        (HEAD + b'"runs":[{"cases":[', b"0,", "elements in a list"),
        (b'{"runs":[', b"{},", 'the field "name" is missing'),
        (b"", b"[", "nested deeper"),
    ],
    ids=range(8),
)
def test_a_bomb_is_refused(refusal, start, piece, cause):
    mebibyte = gzip.compress(piece * (2**20 // len(piece)))
    assert cause in refusal(gzip.compress(start) + mebibyte * 8192)


def test_a_bomb_of_valid_pieces_is_refused(refusal):
    case = {"id": "x" * 2**21, "suite": "", "operation": "", "input_hash": "", "results": []}
    piece = gzip.compress(f"{json.dumps(case)},".encode())
    start = gzip.compress(HEAD + b'"runs":[{"cases":[')
    assert "unpack to" in refusal(start + piece * 4096)


def test_references_can_neither_dangle_nor_multiply(refusal, merged, tmp_path):
    write_fleet(tmp_path / "fleet", 33)
    report = json.loads(merged("fleet"))
    report["runs"][2]["cases"][0] = 99
    assert "at runs[2]: there is no shared.cases[99]" in refusal(json.dumps(report).encode())
    report["shared"]["backends"][0] = [str(number) for number in range(50_000)]
    report["runs"][0]["cases"] = [0] * 50_000
    assert "too large" in refusal(json.dumps(report).encode())


def test_file_names_stay_text(samebits):
    name = "\x1b[2J\u202e.json"
    for arguments in ([name], [NEW, "-o", name], [NEW, "-o", f"no/{name}"], [NEW, f"--{name}"]):
        assert "\\x1b[2J\\xe2\\x80\\xae.json" in samebits("merge", *arguments).stderr
