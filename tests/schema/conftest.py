import json
import shlex

import pytest
from click.testing import CliRunner

from streamnb.replay.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in a folder of its own. Keywords are files to write first: text or records."""
    monkeypatch.chdir(tmp_path)

    def run(command, code=0, **files):
        for name, content in files.items():
            if not isinstance(content, str):
                content = "".join(json.dumps(record) + "\n" for record in content)
            (tmp_path / name).write_text(content, encoding="utf-8")
        result = CliRunner().invoke(main, shlex.split(command))
        assert code in (None, result.exit_code), result.output
        lines = result.stdout.splitlines()
        result.records = [json.loads(line) for line in lines if line.startswith('{"')]
        return result

    return run
