import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from samples import topic_texts

from polyvec import LDA
from polyvec.encoders.topics.report import by_group, circles, over_time

LINES = topic_texts(200)
MARKUP = '<img src=x onerror="document.title=1">'


def fitted(**facts):
    return LDA(topics=4, iterations=40).fit(LINES, **facts)


@pytest.mark.parametrize(
    ("step", "period", "first"),
    [(0.1, "day", "2026-01-07"), (1, "week", "2026-01-05"), (5, "month", "2026-01"), (50, "year", "2026")],
)
def test_the_period_follows_the_span_of_the_dates(step, period, first):
    dates = [None, *(date(2026, 1, 7) + timedelta(n * step) for n in range(199))]
    time = over_time(fitted(dates=dates))
    assert (time["period"], time["names"][0], time["undated"], sum(time["sizes"])) == (period, first, 1, 199)


def test_charts_show_where_each_topic_lives():
    stems = [line[:5] for line in LINES]
    model = fitted(groups=stems, dates=[2020 + 2 * (stem == "river") for stem in stems])
    river = model.encode(["rivera"]).argmax()
    assert over_time(model)["shares"][river] == pytest.approx([0, 0, 1], abs=0.02)
    assert by_group(model)["shares"][river] == pytest.approx([0, 0, 0, 1], abs=0.02)


def test_similar_topics_lie_close_on_the_map_but_do_not_overlap():
    chances = np.array([[0.9, 0.9, 0.05], [0.05, 0.05, 0.05], [0.05, 0.05, 0.9]], np.float32)
    twin, other, far = circles(chances, np.full(3, 1 / 3))
    assert 2 * twin[2] <= np.linalg.norm(twin - other) < np.linalg.norm(twin - far)


@pytest.mark.large
def test_the_page_in_a_browser_loads_nothing_and_keeps_text_as_text():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Debian's chromium")
    texts = [[MARKUP, *line.split()] for line in LINES]
    model = LDA(topics=4, iterations=40).fit(
        texts, ids=[MARKUP] * 200, groups=[MARKUP] * 200, dates=[2020] * 200
    )
    model.report("report.html")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := Path("report.html").resolve().as_uri())
        assert (requests, page.title(), page.locator("img").count()) == (
            [address],
            "Topics of 200 documents",
            0,
        )
        assert MARKUP in page.inner_text("#groups")
        page.locator("svg a").nth(2).click()
        assert model.topic_words(2)[2][1][0] in page.inner_text("section:target")
