import os
import stat
import tracemalloc

import pytest

from streamcp._replacing import replace_file
from streamcp.files import dumps, load, save
from streamcp.files.saved.locking import InUse, lock_file, sole_writer
from streamcp.online import AdaptiveConformalRegressor, ExchangeabilityAlarm

pytestmark = pytest.mark.skipif(os.name != "posix", reason="owners and sparse files differ")


def test_the_owner_and_the_mode_are_kept(tmp_path):
    (path := tmp_path / "state").write_text("old")
    path.chmod(0o640)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    replace_file(path, b"new")
    status = path.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (*owner, 0o640)
    assert [child.read_text() for child in tmp_path.iterdir()] == ["new"]


def test_the_file_is_synced_before_the_rename_and_its_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "state", []
    monkeypatch.setattr(
        os,
        "fsync",
        lambda file: synced.append((stat.S_ISDIR(os.fstat(file).st_mode), path.exists())),
    )
    replace_file(path, b"new")
    assert synced == [(False, False), (True, True)]


def test_a_huge_damaged_file_is_refused_in_little_memory(tmp_path):
    save(ExchangeabilityAlarm(), path := tmp_path / "model")
    os.truncate(path, 3 << 30)
    tracemalloc.start()
    with pytest.raises(ValueError, match="is damaged"):
        load(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 << 20


def test_save_leaves_alone_a_state_that_a_command_holds(tmp_path):
    path, model = tmp_path / "state", AdaptiveConformalRegressor((0, 1))
    (link := tmp_path / "link").symlink_to(path)
    path.write_bytes(b"the job's")
    with sole_writer(path, 0, print):
        for name in (path, link):
            with pytest.raises(ValueError, match="in use by another run, so nothing was saved"):
                save(model, name)
        assert path.read_bytes() == b"the job's"
    save(model, path)
    assert path.read_bytes() == dumps(model)


def test_save_holds_the_lock_while_it_writes_and_makes_none_for_a_plain_file(tmp_path, monkeypatch):
    path, model = tmp_path / "state", AdaptiveConformalRegressor((0, 1))
    save(model, path)
    assert list(tmp_path.iterdir()) == [path]
    lock_file(path).touch()

    def start_a_command(*_):
        with pytest.raises(InUse), sole_writer(path, 0, print):
            pass
        path.write_bytes(b"written")

    monkeypatch.setattr("streamcp.files.saved.models.replace_file", start_a_command)
    save(model, path)
    assert path.read_bytes() == b"written"
