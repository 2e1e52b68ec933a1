"""How the files behind a row are told apart."""

import json
from pathlib import Path

import pytest

from entrotex.extraction.sources import file_state


@pytest.mark.parametrize("name", ["a.png", "./a.png", "inner/../a.png"])
def test_a_file_is_known_by_its_absolute_path_size_and_times(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inner").mkdir()
    Path("a.png").write_bytes(b"123")
    found = Path(name).stat()
    state = [str(Path(name).absolute()), 3, found.st_mtime_ns, found.st_ctime_ns]
    assert file_state(name) == json.dumps(state).encode()
