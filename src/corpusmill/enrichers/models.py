"""Where pretrained models come from, a folder or the Hugging Face hub, and how they are loaded."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from corpusmill.errors import UnavailableError, missing_extra


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digests(options: Mapping[str, Any]) -> list[str]:
    """A model in a folder can be trained again under the same name, so its files decide the output."""
    folder = Path(options["model"]).expanduser()
    return [file_digest(path) for path in sorted(folder.rglob("*")) if path.is_file()]


def model_file(model: str, name: str) -> Path:
    """One of a model's files. The hub is asked only for what was never downloaded."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        for path in (folder / name, folder / Path(name).name):
            if path.is_file():
                return path
        raise UnavailableError(f"The model in {folder} has no file {name}.")
    _quiet_hub()
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise missing_extra(f"The model {model}", "onnx") from error
    with suppress(OSError, ValueError):
        return Path(hf_hub_download(model, name, local_files_only=True))
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # The hub's client passes on its HTTP library's errors.
        raise _not_loaded(model, error) from error


def onnx_session(path: Path) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise missing_extra("An ONNX model", "onnx") from error
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Every worker runs a model, so each keeps to its share of the cores.
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
    providers = [name for name in onnxruntime.get_available_providers() if name != "AzureExecutionProvider"]
    try:
        return onnxruntime.InferenceSession(str(path), options, providers)
    except Exception as error:  # Its errors share no base class.
        raise UnavailableError(f"{path} cannot be loaded as an ONNX model: {error}") from error


def pretrained(auto_class: str, model: str) -> Any:
    """What one of transformers' `Auto` classes makes of a model. No code of the model's own is run."""
    _quiet_hub()
    try:
        import torch
        import transformers
    except ImportError as error:
        raise missing_extra(f"The model {model}", "models") from error
    load, name = getattr(transformers, auto_class).from_pretrained, os.path.expanduser(model)
    try:
        loaded = load(name, trust_remote_code=False, local_files_only=True)
    except (OSError, ValueError):
        try:
            loaded = load(name, trust_remote_code=False)
        except Exception as error:
            raise _not_loaded(model, error) from error
    return loaded.to("cuda") if isinstance(loaded, torch.nn.Module) and torch.cuda.is_available() else loaded


def _quiet_hub() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def _not_loaded(model: str, error: Exception) -> UnavailableError:
    return UnavailableError(
        f"The model {model} is no folder here, and could not be loaded from the Hugging Face hub: {error}"
    )
