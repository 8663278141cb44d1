"""The page in a real browser, and names that try to be more than text."""

import html
import io
import json
import os
import re
import subprocess

import pytest
from oracles import ROOT, tool
from rich.console import Console

import loopwright as lw
from loopwright.cli.main import main
from loopwright.dialects import parse
from loopwright.report.drawings import draw_space
from loopwright.report.space import Tile, View

ATTACK = "</style></svg><img src=x onerror=top.hit=1><script>top.hit=1</script>[red]:smile:[/]&lt;"
HOSTILE = f"""
func.func @"{ATTACK}'callee"(%y: memref<?xf32>) {{ return }}
func.func @"{ATTACK}\\22\\1B[31m"(%x: memref<?xf32>, %n: index) {{
  affine.for %i = 1 to %n {{ // {ATTACK} \x1b]0;title\x07 \u202e
    %a = affine.load %x[%i - 1] : memref<?xf32>
    affine.store %a, %x[%i] : memref<?xf32>
    func.call @"{ATTACK}'callee"(%x) : (memref<?xf32>) -> ()
  }}
  return
}}
"""

# Each page is a frame, which sets its width and its colour scheme.
HARNESS = """<!doctype html><meta charset="utf-8">{frames}<pre id="facts"></pre><script>
onload = () => {{
  const facts = {{}};
  for (const frame of document.querySelectorAll("iframe")) {{
    const page = frame.contentDocument, all = (query) => [...page.querySelectorAll(query)];
    const style = (element) => frame.contentWindow.getComputedStyle(element);
    const sticksOut = (text) => {{
      const a = text.getBoundingClientRect(), b = text.closest("svg").getBoundingClientRect();
      return a.left < b.left - 1 || a.right > b.right + 1 || a.bottom > b.bottom + 1;
    }};
    const root = style(page.querySelector(".loopwright"));
    const columns = all(".shelf:has(.tree) .column");
    facts[frame.name] = {{
      hit: Boolean(top.hit),
      tags: [...new Set(all("*").map((element) => element.localName))],
      attributes: [...new Set(all("*").flatMap((element) => element.getAttributeNames()))],
      loaded: frame.contentWindow.performance.getEntriesByType("resource").length,
      text: page.body.innerText,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      clipped: all("svg text").filter(sticksOut).map((text) => text.textContent),
      figures: all("svg").filter((svg) => svg.getBoundingClientRect().height > 40).length,
      rows: new Set(columns.map((column) => column.offsetTop)).size,
      paper: root.backgroundColor,
      inks: all("h1, .quiet, code, .caption").map((element) => style(element).color),
      outsider: all("#outsider").map((element) => style(element).margin),
    }};
  }}
  document.getElementById("facts").textContent = JSON.stringify(facts);
}};
</script>"""

WIDE, NARROW = 1280, 360
VIEWS = [(width, scheme) for width in (WIDE, NARROW) for scheme in ("light", "dark")]


@pytest.fixture(scope="module")
def hostile():
    module = parse(HOSTILE, f"{ATTACK}.mlir")
    return lw.compile(module, f'@{ATTACK}"\x1b[31m').explain()


@pytest.fixture(scope="module")
def seen(hostile, tmp_path_factory):
    """What Chromium made of each page, by its name, width and colour scheme."""
    folder = tmp_path_factory.mktemp("browser")

    def page_of(example, *flags):
        source, page = ROOT / "examples" / example, folder / "page.html"
        assert main(["explain", str(source), "--html", str(page), *flags]) == 0
        return page.read_text(encoding="utf-8")

    pages = {
        "matmul": page_of("matmul.mlir"),
        "pipeline": page_of("dot.mlir", "--target", "fpga"),
        "hostile": hostile.html,
        "notebook": f'<!doctype html><p id="outsider">cell</p>{hostile._repr_html_()}',
    }
    frames = "".join(
        f'<iframe name="{name} {width} {scheme}" width="{width}" style="color-scheme: {scheme}"'
        f' srcdoc="{html.escape(page)}"></iframe>'
        for name, page in pages.items()
        for width, scheme in VIEWS
    )
    (folder / "harness.html").write_text(HARNESS.format(frames=frames), encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [tool("chromium"), *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={folder / 'profile'}", (folder / "harness.html").as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    facts = json.loads(html.unescape(re.search('"facts">(.+?)</pre>', done.stdout, re.S)[1]))
    return {(n, int(w), s): found for key, found in facts.items() for n, w, s in [key.split()]}


def test_no_page_loads_or_runs_anything(seen):
    assert len(seen) == 4 * len(VIEWS)
    for facts in seen.values():
        assert (facts["loaded"], facts["hit"]) == (0, False)
        assert not {"script", "img", "link", "iframe", "a"} & {*facts["tags"]}
        assert not {"src", "href", "onerror"} & {*facts["attributes"]}


@pytest.mark.parametrize("name", ["hostile", "notebook"])
def test_names_reach_the_reader_as_they_were_written(seen, name):
    text = seen[name, WIDE, "light"]["text"]
    for shown in f'{ATTACK}"\ufffd[31m', f"{ATTACK}.mlir:3", f"// {ATTACK}", f"@{ATTACK}'callee":
        assert shown in text


def test_nothing_spills_out_of_the_window_or_of_a_figure(seen):
    assert {key: (f["overflow"], f["clipped"]) for key, f in seen.items()} == dict.fromkeys(
        seen, (0, [])
    )


def test_the_source_stands_beside_the_tree_only_if_there_is_room(seen):
    assert [seen["matmul", width, "light"]["rows"] for width in (WIDE, NARROW)] == [1, 2]


def test_the_figures_are_drawn(seen):
    assert [seen[name, NARROW, "dark"]["figures"] for name in ("matmul", "pipeline")] == [3, 1]


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = [int(number) / 255 for number in re.findall(r"\d+", colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(w * c for w, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_follows_the_colour_scheme_and_stays_legible(seen, scheme):
    facts = seen["matmul", WIDE, scheme]
    paper = luminance(facts["paper"])
    assert (paper > 0.5) == (scheme == "light")
    for ink in map(luminance, facts["inks"]):
        assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= 4.5


def test_a_notebook_keeps_its_own_styles(seen):
    assert seen["notebook", WIDE, "light"]["outsider"] == ["16px 0px"]


def test_names_stay_text_in_a_drawing():
    view = View('"><b>', ("<i>", "&"), range(1), range(1), {}, {(0, 0): Tile()})
    drawing = draw_space(view)
    assert "↓ &lt;i&gt;" in drawing
    assert not re.search("<[bi]>", drawing)


def test_names_stay_text_in_a_terminal(hostile):
    stream = io.StringIO()
    Console(file=stream, force_terminal=True, color_system="standard", width=400).print(hostile)
    assert "\x1b[1m" in stream.getvalue()
    text = re.sub("\x1b\\[[0-9;]+m", "", stream.getvalue())
    assert f'{ATTACK}"\ufffd[31m' in text
    assert f"// {ATTACK}" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("width", [20, 60, 200])
def test_the_text_fits_the_terminal(width):
    diagonal, stream = lw.compile((ROOT / "examples/diagonal.mlir").read_text()), io.StringIO()
    Console(file=stream, width=width, color_system=None).print(diagonal.explain())
    lines = stream.getvalue().splitlines()
    assert max(map(len, lines)) <= width
    assert any("Source" in line and "Before" in line for line in lines) == (width == 200)
