"""A small corpus for the pages, and a client that uses them as a browser without scripts does."""

from pathlib import Path

import lxml.html
from fastapi.testclient import TestClient

from corpusmill.api import users
from support.web import ORIGIN

PAGE_SERVICES = Path(__file__).with_name("page_services.py")
MARKUP_ENTRY = """<i>a&b=c#d?"'%41.html"""


def paper(title, body, *topics):
    comments = "".join(f"% topic {topic}\n" for topic in topics)
    start = f"\\documentclass{{article}}\n\\usepackage{{graphicx}}\n\\title{{{title}}}\n\\begin{{document}}\n"
    return f"{start}\\maketitle\n{body}\n\\end{{document}}\n{comments}"


PAPERS = {
    "groups/groups.tex": paper(
        "Finite groups",
        "A 𝔸 group has a unit, so $e^2=e$. Every group has a centre.\n\\includegraphics{dot}",
        "algebra 0.9",
        "geometry 0.1",
    ),
    "groups/dot.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"><circle r="3"/></svg>',
    "knots/knots.tex": paper("Knots", "\\input{part}", "topology 0.4", "geometry 0.35"),
    "knots/part.tex": "% Nothing yet.\n" * 199 + "A \\trefoil{knot} is tied.\n" + "% No more.\n" * 99,
    "primes/primes.tex": paper("Primes", "There are many. \\input{lost}", "<i>logic</i> 0.6"),
    MARKUP_ENTRY: (
        "<html><head><title>&lt;i&gt;title&lt;/i&gt;</title></head><body><p id='said'>still</p>"
        "<p>&lt;i&gt;words&lt;/i&gt;</p><script>document.getElementById('said').textContent = 'ran'</script>"
        "<img src='/health'></body></html>"
    ),
}


def tree_of(response):
    return lxml.html.fromstring(response.text)


def problem_of(response):
    assert 400 <= response.status_code < 600
    return tree_of(response).get_element_by_id("problem").text_content()


class Visitor(TestClient):
    """Signed in with a cookie. It follows no redirect unless it is told to."""

    def __init__(self, app, role):
        super().__init__(app, base_url=ORIGIN, follow_redirects=False)
        self.get(users.sign_in_link(users.save_user(role, role).name, ORIGIN))
        self.csrf = tree_of(self.get("/runs")).xpath("//input[@name='csrf']/@value")[0]

    def submit(self, path, /, **fields):
        return self.post(path, data={"csrf": self.csrf, **fields})
