"""Read exports back, with their ecosystems' own readers."""

import json

from corpusmill.model import Outcome, Status


def files_in(folder):
    """By relative path, hidden ones included."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def examples(folder, split):
    """Through TensorBoard's reader, which verifies both checksums of each record."""
    from tensorboard.compat.tensorflow_stub import errors, pywrap_tensorflow
    from tfrecord import example_pb2

    found = []
    for path in sorted(folder.glob(f"{split}*.tfrecord")):
        reader = pywrap_tensorflow.PyRecordReader_New(str(path))
        while True:
            try:
                reader.GetNext()
            except errors.OutOfRangeError:
                break
            features = example_pb2.Example.FromString(reader.record()).features.feature
            found.append({name: list(feature.bytes_list.value) for name, feature in features.items()})
    return found


def ids_in(folder, split=""):
    """Of a dataset in any format, as someone finds them who reads every file with its extension."""
    import pandas

    ids = [example["id"][0].decode() for example in examples(folder, split)]
    for path in folder.glob(f"{split}*.jsonl"):
        ids += [json.loads(line)["id"] for line in path.read_bytes().splitlines()]
    for path in folder.glob(f"{split}*.parquet"):
        ids += list(pandas.read_parquet(path)["id"])
    return sorted(ids)


def with_message(content, severity, category, what):
    return Outcome(Status(severity), content, messages=((severity, category, what, 1),))
