import pytest

from dsh_telegram.render.images import local_images
from dsh_telegram.render.markdown import render


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("![Sales](chart.png)", [("Sales", "chart.png")]),
        ('![**Q1** `a`](out/my%20chart.png "Title")', [("Q1 a", "out/my chart.png")]),
        ("![](<my chart.png>)", [("", "my chart.png")]),
        ("![a](file:///tmp/a.png) ![b](sandbox:/mnt/b.png)", [("a", "/tmp/a.png"), ("b", "/mnt/b.png")]),
        ("![b](b.png) ![a](a.png) ![again](b.png)", [("b", "b.png"), ("a", "a.png")]),
        ("> - [![a](a.png)](https://example.org)", [("a", "a.png")]),
        ("|h|\n|-|\n|![$|x|$](a.png)|", [("$|x|$", "a.png")]),
        ("![a](https://example.org/a.png) ![b](//example.org/b) ![c](DATA:image/png;base64,AA)", []),
        ("`![a](a.png)`\n\n```\n![b](b.png)\n```\n\n    ![c](c.png)", []),
        ("[a](a.png) ![b]() ![c](c%00.png) ![d](d.png", []),
        ("![" * 3000, []),
    ],
)
def test_local_images(source, found):
    assert local_images(source) == found


def test_the_text_still_names_the_picture():
    assert render("![Sales](chart.png)").value == "Sales (chart.png)"
