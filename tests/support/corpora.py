from pathlib import Path

SAMPLE_SERVICES = Path(__file__).with_name("sample_services.py")
STATUSES = ("queued", "blocked", "skipped", "ok", "warning", "error", "fatal")


def write_files(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder


def counts(**given):
    return dict.fromkeys(STATUSES, 0) | given


class Calls:
    """What the sample services have been called with."""

    def __init__(self, path, monkeypatch):
        self._path = path
        path.touch()
        monkeypatch.setenv("CALLS_FILE", str(path))

    def take(self):
        lines = sorted(self._path.read_text().splitlines())
        self._path.write_text("")
        return lines
