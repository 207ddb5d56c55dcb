"""Enrichment through `corpusmill run`: an endpoint beside its limit, and a model beside a bare loop.

The endpoint answers in 100 ms and takes 64 calls at once. Its rate is measured at the endpoint, from the
first request to the last reply. The model's rate leaves out the start of a run, which is measured on a
small corpus and subtracted, as the bare loop's leaves out loading the model.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from corpusmill.enrichers.models import model_file

TARGET = 0.85
LATENCY = 0.1
AT_ONCE = 64
MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 32
SMALL = 8
WORDS = "the group acts freely on a compact manifold whose points we count by induction over each field"


class Endpoint:
    def __init__(self) -> None:
        self.answered = self.refused = self._busy = 0
        self.first = self.last = 0.0
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=256))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                await reader.readexactly(int(length[1]))
                body = b'{"labels": [{"label": "algebra", "confidence": 0.9}]}'
                head = b"HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n" % (await self._work(), len(body))
                writer.write(head + body)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def _work(self) -> int:
        if self._busy == AT_ONCE:
            self.refused += 1
            return 429
        self.first = self.first or time.perf_counter()
        self._busy += 1
        await asyncio.sleep(LATENCY)
        self._busy -= 1
        self.answered += 1
        self.last = time.perf_counter()
        return 200


def write_corpus(path: Path, count: int) -> list[str]:
    choose = random.Random(path.name)
    texts = [" ".join(choose.choices(WORDS.split(), k=choose.randint(80, 120))) for _ in range(count)]
    path.write_text(
        "".join(json.dumps({"id": str(at), "text": text}) + "\n" for at, text in enumerate(texts))
    )
    return texts


def corpusmill(*arguments: object) -> float:
    start = time.perf_counter()
    command = [str(Path(sys.executable).with_name("corpusmill")), *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stderr)
    return time.perf_counter() - start


def verdict(ratio: float) -> str:
    return f"{ratio:.0%} (target {TARGET:.0%}: {'met' if ratio >= TARGET else 'MISSED'})"


def measure_endpoint(folder: Path, count: int) -> None:
    endpoint, corpus, signature = Endpoint(), folder / "calls.jsonl", folder / "tagger.toml"
    write_corpus(corpus, count)
    provider = f'{{ type = "rest", url = "{endpoint.url}", concurrency = {AT_ONCE} }}'
    signature.write_text(f'name = "tagger"\nkind = "enricher"\nprovider = {provider}\n')
    corpusmill("service", "add", signature)
    corpusmill("run", corpus, "--service", "tagger")
    rate, limit, calls = count / (endpoint.last - endpoint.first), AT_ONCE / LATENCY, endpoint.answered
    print(f"endpoint: {rate:.0f} of {limit:.0f} calls/s, {endpoint.refused} refused: {verdict(rate / limit)}")
    corpusmill("run", corpus, "--service", "tagger")
    print(f"unchanged corpus: {endpoint.answered - calls} calls (target 0)")


def bare_loop(texts: list[str]) -> float:
    tokenizer = Tokenizer.from_file(str(model_file(MODEL, "tokenizer.json")))
    tokenizer.enable_padding()
    session = onnxruntime.InferenceSession(str(model_file(MODEL, "onnx/model.onnx")))
    start = time.perf_counter()
    texts = sorted(texts, key=len)  # Little padding, as a careful user would have it.
    for first in range(0, len(texts), BATCH):
        batch = tokenizer.encode_batch(texts[first : first + BATCH])
        ids, mask = np.array([one.ids for one in batch]), np.array([one.attention_mask for one in batch])
        [tokens] = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
        (tokens * mask[..., None]).sum(axis=1)
    return len(texts) / (time.perf_counter() - start)


def measure_model(folder: Path, count: int) -> None:
    small, large = folder / "small.jsonl", folder / "large.jsonl"
    write_corpus(small, SMALL)
    bare = bare_loop(write_corpus(large, count))
    corpusmill("import", small, "--name", "first")  # The first run also makes Prefect's database.
    start, whole = (corpusmill("run", corpus, "--service", "embedding") for corpus in (small, large))
    ours = (count - SMALL) / (whole - start)
    print(f"model: {ours:.0f} texts/s, bare loop {bare:.0f}: {verdict(ours / bare)}")
    print(f"with the {start:.1f} s that a run takes to start: {count / whole:.0f} texts/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="five times as many documents")
    parser.add_argument("--only", choices=["endpoint", "model"])
    arguments = parser.parse_args()
    scale = 5 if arguments.full else 1
    with tempfile.TemporaryDirectory() as name:
        os.environ["CORPUSMILL_HOME"] = str(Path(name, "home"))
        if arguments.only != "model":
            measure_endpoint(Path(name), 12_800 * scale)
        if arguments.only != "endpoint":
            measure_model(Path(name), 1200 * scale)


if __name__ == "__main__":
    main()
