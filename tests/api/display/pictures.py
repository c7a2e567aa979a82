"""Read a drawing back from its SVG, as a browser would."""

from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"

AWKWARD_NAMES = [
    '"]; a -> b [label="', "<b>&amp;</b>", "</text><script>1</script>", "back\\N\\", "it's $x$ {y}",
    "line\nbreak\x00\x1b[0m", "重み\ud800",
]  # fmt: skip


def spelled_out(name):
    return name.translate({10: "\\n", 0: "\\x00", 27: "\\x1b", 0xD800: "\\ud800"})


def groups(drawing, *kinds):
    root = ElementTree.fromstring(drawing.svg.encode())
    return [group for group in root.iter(f"{SVG}g") if group.get("class") in kinds]


def texts(drawing, *kinds):
    """Return the lines of text of each node or box of these kinds."""
    return [[line.text for line in group.iter(f"{SVG}text")] for group in groups(drawing, *kinds)]


def titles(drawing, *kinds):
    return sorted(lines[0] for lines in texts(drawing, *kinds))


def node(drawing, title):
    kinds = "op", "scope", "variable", "watched", "omitted"
    (lines,) = [lines for lines in texts(drawing, *kinds) if lines[0] == title]
    return lines[1:]
