from corpusmill import Content, Document
from corpusmill.uima import dkpro
from corpusmill.uima.documents import as_content, build_cas, export_xmi
from corpusmill.uima.typesystem import STRING, TOP
from corpusmill.uima.xhtml_text import read_page
from support.uima import XHTML, load, page, tokenised

BODY = """<h1>On 𝔽</h1>
<p>Let <math xmlns="http://www.w3.org/1998/Math/MathML" alttext="x^2"><mi>x</mi></math>   be
<b>un</b>even. So<br/>it &amp; is.</p><pre>a
  b</pre><script>hidden</script>"""


def exported(outputs, *arguments):
    xmi, types = export_xmi(outputs, *arguments)
    return load(xmi, types.xml)


def covered(cas, type):
    return [each.get_covered_text() for each in cas.select(type)]


def component(outputs, work):
    """The output of a component that does `work` on the CAS of these outputs."""
    view = build_cas(outputs, dkpro.TYPES, {}).view()
    work(view)
    return Document("a/paper", as_content(view.cas))


def tagging(name, feature):
    def work(view):
        view.cas.types = view.cas.types.inferring(name, value=STRING).inferring("a.Note", about=TOP)
        for token in view.select(dkpro.TOKEN):
            token.values[feature] = tag = view.annotate(name, *token.span, value=name)
            view.annotate("a.Note", 0, 0, about=tag)

    return work


def test_text_sentences_tokens_and_metadata():
    cas = exported({"tei": tokenised(BODY)}, {"language": "en-GB"}, "papers")
    assert cas.sofa_string == "On 𝔽\n\nLet $x^2$ be uneven. So\nit & is.\n\na\n  b"
    assert covered(cas, dkpro.SENTENCE) == ["On 𝔽", "Let $x^2$ be uneven.", "So\nit & is."]
    assert covered(cas, dkpro.TOKEN) == ["On", "𝔽", "Let", "be", "uneven", "So", "it", "is"]
    [metadata] = cas.select("uima.tcas.DocumentAnnotation")
    assert (metadata.documentId, metadata.documentTitle) == ("a/paper", "A title")
    assert (metadata.language, metadata.collectionId, metadata.end) == (
        "en-GB",
        "papers",
        len(cas.sofa_string),
    )


def test_tokenising_does_not_change_the_text():
    assert read_page(page(BODY).encode()).text == read_page(tokenised(BODY).data).text


def test_branches_join_with_their_common_layers_once():
    base = {"tei": tokenised("<p>One two. Three</p>")}
    stems = component(base, tagging("a.Stem", "parent"))
    left = component(base | {"stems": stems}, tagging("a.Left", "lemma"))
    right = component(base | {"stems": stems}, tagging("a.Right", "pos"))
    view = build_cas(base | {"left": left, "stems": stems, "right": right}, dkpro.TYPES, {}).view()

    counts = {dkpro.METADATA: 1, dkpro.SENTENCE: 2, dkpro.TOKEN: 3, "a.Stem": 3, "a.Right": 3, "a.Note": 9}
    assert {type: len(view.select(type)) for type in counts} == counts
    for token in view.select(dkpro.TOKEN):
        layers = [token.values[name] for name in ("parent", "lemma", "pos")]
        assert [(tag.type, tag.span) for tag in layers] == [
            (f"a.{n}", token.span) for n in ("Stem", "Left", "Right")
        ]
        assert all(tag in view.members for tag in layers)


def test_what_a_component_removed_stays_removed():
    base = {"tei": tokenised("<p>One two. Three</p>")}
    replaced = component(base, lambda view: view.remove(view.select(dkpro.SENTENCE)[0]))
    assert covered(exported(base | {"splitter": replaced}), dkpro.SENTENCE) == ["Three"]


def test_layers_on_another_text_keep_that_text():
    source = {"import": Document("a/paper", "\\emph{One}\x0c two")}
    raw = component(source, lambda view: view.annotate(dkpro.TOKEN, 0, 5))
    xhtml = Document("a/paper", Content(page("<p>One two</p>").encode(), XHTML))
    cas = exported({"xhtml": xhtml, "tei": tokenised("<p>One two</p>"), "macros": raw})
    assert covered(cas, dkpro.TOKEN) == ["One", "two"]
    assert covered(cas.get_view("macros"), dkpro.TOKEN) == ["\\emph"]
    assert len(exported(source | {"macros": raw}).sofas) == 1


def test_the_built_in_tokens_join_a_component_that_never_saw_them():
    xhtml = {"xhtml": Document("a/paper", Content(page("<p>One two</p>").encode(), XHTML))}
    splitter = {"splitter": component(xhtml, lambda view: view.annotate(dkpro.SENTENCE, 0, 7))}
    tei = {"tei": tokenised("<p>One two</p>")}
    for outputs in (tei | splitter, splitter | tei, xhtml | splitter | tei):
        cas = exported(outputs)
        assert (covered(cas, dkpro.SENTENCE), covered(cas, dkpro.TOKEN)) == (["One two"], ["One", "two"])
