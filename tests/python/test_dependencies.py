"""What CMake says on a machine that lacks packages."""

import shutil

import pytest
from install_support import SOURCE, attempt

NO_PACKAGES = "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_tomlplusplus=ON"


def failure_of(folder, *options, env=None):
    command = shutil.which("cmake"), "-GNinja", "-S", SOURCE, "-B", folder / "build", *options
    done = attempt(*command, env={"SAMEBITS_SYSTEM_ROOT": folder, **(env or {})})
    assert done.returncode != 0
    return " ".join(done.stderr.split())


def machine_with(folder, *programs):
    """Options under which CMake finds no header or library, and only these programs."""
    (folder / "root/usr/bin").mkdir(parents=True)
    for program in programs:
        (folder / "root/usr/bin" / program).touch(0o755)
    return [
        f"-DCMAKE_FIND_ROOT_PATH={folder / 'root'}",
        f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}",
        *(f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PROGRAM")),
    ]


@pytest.mark.parametrize(
    ("manager", "command", "column"),
    [("apt-get", "install", 2), ("dnf", "install", 3), ("pacman", "-S --needed", 4)],
)
def test_a_bare_machine_gets_one_line_for_everything(tmp_path, manager, command, column):
    table = (SOURCE / "scripts/lib/packages.txt").read_text().splitlines()
    rows = [line.split() for line in table if not line.startswith("#")]
    names = " ".join(row[column] for row in rows if row[1] != "tool" or row[0] == "c++")
    message = failure_of(tmp_path, *machine_with(tmp_path, manager), env={"CXX": ""})
    assert f"sudo {manager} {command} {names} Without root" in message


def test_only_what_is_missing_is_named_and_all_at_once(tmp_path):
    options = *NO_PACKAGES, "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON", "-DZSTD_LIBRARY="
    message = failure_of(tmp_path, *options)
    assert "too old: <fmt/format.h>, <hwy/highway.h>, <toml++/toml.h>, <zstd.h> Install" in message


def test_ubuntu_22_04_takes_archives_and_checks_their_hashes(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/os-release").write_text("ID=ubuntu\nUBUNTU_CODENAME=jammy\n")
    message = failure_of(tmp_path, *NO_PACKAGES, "-DZSTD_LIBRARY=")
    assert "too old: <zstd.h> Install" in message

    (tmp_path / "other.tar.gz").write_text("not the release")
    archive = f"-DSAMEBITS_HIGHWAY_ARCHIVE={tmp_path / 'other.tar.gz'}"
    assert "hash" in failure_of(tmp_path, "-UZSTD_LIBRARY", archive)
