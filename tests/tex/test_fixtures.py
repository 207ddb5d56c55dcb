from pathlib import Path

import pytest

from support.tex import cases, outline, paper

CASES = [
    pytest.param(source, files, expected, id=f"{path.stem}: {title}")
    for path in sorted((Path(__file__).parent / "fixtures").glob("*.txt"))
    for title, source, files, expected in cases(path)
]


@pytest.mark.parametrize(("source", "files", "expected"), CASES)
def test_fixture(source, files, expected):
    assert outline(paper(source, files)) == expected
