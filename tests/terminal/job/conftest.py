import csv
import io
import json
from pathlib import Path

import pytest

from streamcp.terminal import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command on some frames, with the state `s`. `run.said` is its standard error."""

    def run(command, frames=(), options="", status=0):
        frames = frames if isinstance(frames, list | tuple) else [frames]
        for number, frame in enumerate(frames):
            text = frame if isinstance(frame, str) else frame.to_csv(index=False)
            Path(f"{number}.csv").write_text(text, "utf-8")
        files = [f"{number}.csv" for number in range(len(frames))]
        state = [] if "--state" in options else ["--state", "s"]
        assert main([command, *files, *options.split(), *state]) == status
        run.out, err = capsys.readouterr()
        run.said = " ".join(err.split())
        if command == "report":
            return json.loads(run.out) if "--json" in options else " ".join(run.out.split())
        return None if "--json" in options else list(csv.DictReader(io.StringIO(run.out)))

    def plain(command, options):
        """With no state."""
        assert main([command, *options.split()]) == 0
        run.out, err = capsys.readouterr()
        run.said = " ".join(err.split())

    run.plain = plain
    return run
