import base64
import csv
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import entrotex as et
from entrotex.cli.results import show_evaluation
from textures import frames, textures

HOSTILE = ["<b>x</b>", "=1+1", r"$\frac{a$", "[bold]\x1b[2J", "_hidden 組織"]
GRID = "dispersion_entropy(m=[2, 3], c=[3, 4], scales=2)"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links, self.pictures = set(), "", [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.add(tag)
        self.links += [attrs[name] for name in ("src", "href") if name in attrs]
        if tag == "img" and "image/svg" in dict(attrs)["src"]:
            assert attrs["alt"]
            drawing = ElementTree.fromstring(base64.b64decode(attrs["src"].partition(",")[2]))
            self.pictures.append({node.text for node in drawing.findall(".//{*}text")})

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    root, data = tmp_path_factory.mktemp("reports"), textures(HOSTILE, 4)
    evaluation = et.evaluate(data, GRID, "naive_bayes", out=root / "evaluate")
    et.study(data, GRID, "naive_bayes", pairwise=True, out=root / "study")
    return root, evaluation


@pytest.mark.parametrize("kind", ["evaluate", "study"])
def test_a_report_stands_alone_and_names_stay_text(saved, kind):
    page = Page((saved[0] / kind / "report.html").read_text("utf-8"))
    assert not page.tags & {"b", "script", "link"}
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert all(name in page.text for name in HOSTILE)
    drawn = {name.replace("\x1b", r"\x1b") for name in HOSTILE}
    assert sum(drawn <= texts for texts in page.pictures) == (3 if kind == "study" else 1)
    for needed in (f"entrotex {kind} DATASET", "--seed 0", f"entrotex {et.__version__}"):
        assert needed in page.text


def test_the_study_report_ends_with_the_command(saved):
    page = Page((saved[0] / "study" / "report.html").read_text("utf-8"))
    assert page.text.strip().splitlines()[-1].startswith("entrotex train DATASET")
    assert "chosen on the test set" in page.text


@pytest.mark.parametrize(
    "name", ["evaluate/held_out.csv", "study/results.csv", "study/choices.csv"]
)
def test_no_cell_is_a_formula(saved, name):
    with (saved[0] / name).open(encoding="utf-8", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)


def test_names_stay_text_in_the_terminal(saved, capsys):
    show_evaluation(saved[1])
    shown = capsys.readouterr().out
    assert r"[bold]\x1b[2J" in shown
    assert "\x1b" not in shown


def test_the_alternate_split_is_flagged_beside_the_papers_interval():
    result = et.evaluate(frames(), GRID, "mamdani", tile=16, split="alternate")
    text = Page(result.to_html()).text
    for needed in ("flatters every model", "The paper's interval", "position baseline", "no rule"):
        assert needed in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_prints_the_report(saved, tmp_path):
    address, pdf = (saved[0] / "study" / "report.html").as_uri(), tmp_path / "report.pdf"
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--no-proxy-server"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}"]
    subprocess.run(["chromium", *flags, f"--print-to-pdf={pdf}", address], check=True, timeout=120)
    assert 2 <= pdf.read_bytes().count(b"/Type /Page\n") <= 5
