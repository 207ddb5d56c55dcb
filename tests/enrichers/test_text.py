from hypothesis import given
from hypothesis import strategies as st

from corpusmill.enrichers.chunks import chunks
from corpusmill.enrichers.key_phrases import key_phrases


@given(st.text("ab .\né漢😀", max_size=200), st.integers(4, 50))
def test_chunks_fit_their_limit_and_add_up_to_the_text(text, limit):
    pieces = list(chunks(text, limit))
    assert "".join(pieces) == text
    assert all(0 < len(piece.encode()) <= limit for piece in pieces)


def test_chunks_end_with_a_sentence_where_they_can():
    assert list(chunks("One two three. Four five six seven.", 22)) == [
        "One two three. ",
        "Four five six seven.",
    ]


def phrases(text, count=3):
    return [label.label for label in key_phrases(text, count)]


def test_key_phrases_are_the_recurring_subjects_and_not_formulas():
    text = (
        r"A normal subgroup $\mathcal{N} \trianglelefteq Gx$ of a finite group gives a quotient. "
        "Normal subgroups are the kernels of homomorphisms. Every finite group has a normal subgroup, "
        r"and the proof uses $\mathcal{N} \trianglelefteq Gx$ again."
    )
    assert phrases(text, 2) == ["normal subgroup", "finite group"]
    assert not {"mathcal", "Gx"} & set(" ".join(phrases(text, 20)).split())


def test_key_phrases_in_other_languages():
    french = (
        "L'énergie solaire est une source propre. Dans les villes, l'énergie solaire chauffe les maisons."
    )
    assert phrases(french, 1) == ["énergie solaire"]
    assert phrases("機械学習は人工知能の分野である。機械学習にはデータが必要である。", 1) == ["機械学習"]
    assert phrases("the of and 42") == []
