import errno
import os
import stat
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from featstab.support import streams
from featstab.support.errors import StorageError
from featstab.support.files import UNFINISHED, file_name, quoted, write_file


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400, 0o664])
def test_a_replaced_file_keeps_its_mode(tmp_path, mode):
    write_file(file := tmp_path / "new" / "calls.csv", b"first")
    file.chmod(mode)
    write_file(file, b"second")
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"second", mode)


def test_a_replaced_file_keeps_its_group_or_else_grants_its_new_group_nothing(tmp_path, monkeypatch):
    write_file(file := tmp_path / "calls.csv", b"first")
    groups = {4242} if os.geteuid() == 0 else set(os.getgroups()) - {file.stat().st_gid}
    if not groups:
        pytest.skip("the user is in one group only")
    os.chown(file, -1, group := groups.pop())
    file.chmod(0o640)
    write_file(file, b"second")
    assert (file.stat().st_gid, stat.S_IMODE(file.stat().st_mode)) == (group, 0o640)

    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    write_file(file, b"third")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_the_draft_of_a_killed_command_goes_with_the_next_write(tmp_path):
    (tmp_path / f"calls.csv{UNFINISHED}").write_text("half")
    write_file(tmp_path / "calls.csv", b"whole")
    assert [file.name for file in tmp_path.iterdir()] == ["calls.csv"]


def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path):
    (tmp_path / "calls.csv").mkdir()
    with pytest.raises(StorageError, match=r"calls\.csv"):
        write_file(tmp_path / "calls.csv", b"whole")
    assert [file.name for file in tmp_path.iterdir()] == ["calls.csv"]


@given(st.text(), st.text())
def test_file_names_are_plain_and_distinct(a, b):
    assert file_name(a).replace("~", "").replace("_", "").replace("-", "").isalnum()
    assert a == b or file_name(a).lower() != file_name(b).lower()


@pytest.mark.parametrize("name", ["aux", "con", "nul", "prn", "com1", "lpt9", "CON"])
def test_no_file_is_named_like_a_device_of_windows(name):
    assert file_name(name).startswith(f"{name}~")
    assert file_name(f"{name.lower()}_2") == f"{name.lower()}_2"


def test_a_printed_path_is_quoted_for_the_systems_shell(monkeypatch):
    assert quoted("my results") == "'my results'"
    monkeypatch.setattr("sys.platform", "win32")
    assert quoted(PureWindowsPath("C:/my results")) == r'"C:\my results"'
    assert quoted(PureWindowsPath("C:/results")) == r"C:\results"


def test_a_write_that_windows_would_call_invalid_is_dropped_but_a_full_disk_is_not():
    if not hasattr(os, "eventfd"):
        pytest.skip("needs Linux, whose event counters refuse a short write with EINVAL")
    with streams._Pipe(os.eventfd(0), "w") as pipe:
        assert pipe.write(b"abc") == 3
    with streams._Pipe("/dev/full", "w") as full, pytest.raises(OSError) as raised:
        full.write(b"abc")
    assert raised.value.errno == errno.ENOSPC
