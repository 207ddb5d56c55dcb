import pytest

from support import labelling
from support.labelling import Shelf


@pytest.fixture
def shelf(monkeypatch):
    """It also takes a whole `Outcome` as an output."""
    plain = labelling._outcome
    monkeypatch.setattr(
        labelling,
        "_outcome",
        lambda output, found: output if hasattr(output, "messages") else plain(output, found),
    )
    return Shelf()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def load_dataset(tmp_path_factory, monkeypatch):
    """Hugging Face's, offline."""
    cache = str(tmp_path_factory.mktemp("huggingface"))
    for name, value in {"HF_HOME": cache, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}.items():
        monkeypatch.setenv(name, value)
    import datasets

    # Another test may have imported the hub's client, which reads the environment only once.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    datasets.disable_progress_bars()
    return lambda *arguments, **options: datasets.load_dataset(
        *map(str, arguments), cache_dir=cache, **options
    )
