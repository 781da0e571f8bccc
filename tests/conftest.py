import sys

import pytest

from mercer.cli.main import main


@pytest.fixture
def mercer(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. Gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["mercer", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def no_proof_is_overruled(request, caplog):
    """The referee saves the user from a false proof, but the prover must never need it."""
    yield
    if "expects_the_referee" not in request.fixturenames:
        assert not [record.getMessage() for record in caplog.get_records("call") if record.name == "mercer.referee"]
