"""Each flow, in a real browser and with the default models."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from samples import photo, recordings, topic_lines
from serving import MARKUP, serving, write_film, write_library

import polyvec

pytestmark = pytest.mark.large
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Debian's chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def address(tmp_path_factory, browser):
    folder = write_library(tmp_path_factory.mktemp("library") / "files")
    write_film(folder / "film.mp4")
    shutil.copy(recordings()[0], folder / "talk.wav")
    polyvec.Store(folder.parent / "store").index(folder)
    polyvec.LDA(topics=4, iterations=40).fit(topic_lines(200)).save(folder.parent / "topics")
    with serving(folder.parent / "topics", "--store", folder.parent / "store") as (address, _):
        yield address


@pytest.fixture
def page(browser):
    """No script may fail, no user's markup run, and no request leave for another host."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on(
        "request",
        lambda own: re.match(r"(blob:)?http://127\.0\.0\.1:|data:", own.url) or faults.append(own.url),
    )
    yield page
    page.close()
    assert not faults


def search(page, words):
    page.get_by_role("searchbox").fill(words)
    expect(page.locator("#search")).to_have_attribute("aria-busy", "false")
    return page.locator("#search .card")


def wait_until(page, selector, condition):
    for _ in range(300):
        if page.locator(selector).first.evaluate(f"own => {condition}"):
            return True
        page.wait_for_timeout(100)
    return False


def test_typing_finds_marks_and_filters(page, address):
    page.goto(f"{address}#search")
    page.get_by_role("searchbox").press_sequentially("baking bread")
    expect(page.locator(".card").first.locator("mark")).to_have_text("bake")
    page.get_by_label("Kind").select_option("image")
    expect(page.locator(".card")).to_have_count(3)
    assert wait_until(page, ".card:has-text('coffee.heic') img", "own.naturalWidth == 300")
    page.get_by_label("Kind").select_option("")
    page.get_by_label("Field").fill("city=köln")
    page.get_by_label("From").fill("2019-01-01")
    expect(page.locator(".card")).to_have_count(2)
    page.reload()
    expect(page.locator(".card")).to_have_count(2)
    page.get_by_label("Folder").fill("/nowhere")
    page.keyboard.press("Tab")
    expect(page.get_by_role("status")).to_contain_text("Nothing found. Nothing under /nowhere")


def test_markup_in_names_and_contents_stays_text(page, address):
    page.goto(f"{address}#search")
    search(page, "volcano").first.click()
    expect(page.locator("dialog h2")).to_have_text(f"{MARKUP}.txt")
    page.get_by_text("Why this?").click()
    expect(page.locator(".why")).to_contain_text("<script>alert(1)</script>")
    assert page.locator("dialog img").count() == 0


def test_a_dropped_file_then_more_like_it(page, address):
    page.goto(f"{address}#search")
    expect(page.locator(".card").first).to_be_visible()
    photo("chelsea.png").resize((200, 130)).save("mine.jpg")
    drop = """bytes => { const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "mine.jpg"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true})); }"""
    page.evaluate(drop, list(Path("mine.jpg").read_bytes()))
    expect(page.locator(".card").first).to_contain_text("cat.jpg")
    search(page, '"tennis"').first.click()
    page.get_by_text("More like this").click()
    expect(page.locator(".card").nth(3)).to_contain_text("Our team won")
    page.go_back()
    expect(page.locator(".card")).to_have_count(1)


def test_video_and_sound_play_from_the_match(page, address):
    page.goto(f"{address}#search?kind=video")
    search(page, "a cup of coffee").first.click()
    assert wait_until(page, "video", "own.played.length && Math.abs(own.played.start(0) - 3) < 0.1")
    page.get_by_text("Why this?").click()
    assert wait_until(page, "img.why", "own.naturalWidth > 0")
    page.keyboard.press("Escape")
    page.get_by_label("Kind").select_option("audio")
    search(page, "how much there might be in his power to do").first.click()
    assert wait_until(page, "audio", "own.currentTime > 0 && !own.paused")


def test_the_map_previews_zooms_and_lassoes(page, address):
    page.goto(f"{address}#map")
    expect(page.locator(".region", has_text="team")).to_be_visible()
    box, canvas = page.locator("canvas").bounding_box(), page.locator("canvas")
    coloured = """own => {
        const {data, width} = own.getContext("2d").getImageData(0, 0, own.width, own.height);
        const at = data.findIndex((_, at) => at % 4 == 0 && Math.abs(data[at] - data[at + 2]) > 90) / 4;
        return [at % width, Math.floor(at / width) + 4]; }"""
    assert wait_until(page, "canvas", f"({coloured})(own)[0] > 0")
    x, y = canvas.evaluate(coloured)
    page.mouse.move(box["x"] + x, box["y"] + y)
    expect(page.locator("#peek .name")).to_be_visible()
    page.get_by_label("Zoom out").click()
    assert wait_until(page, "canvas", f"({coloured})(own)[1] > {y}")
    page.get_by_text("Lasso", exact=True).click()
    page.mouse.move(box["x"] + 5, box["y"] + 70)
    page.mouse.down()
    for across, down in (
        (box["width"] - 5, 70),
        (box["width"] - 5, box["height"] - 5),
        (5, box["height"] - 5),
    ):
        page.mouse.move(box["x"] + across, box["y"] + down)
    page.mouse.up()
    expect(page.locator("#selection strong")).to_have_text("33 items")
    expect(page.locator("#map .card")).to_have_count(33)


def test_duplicates_are_listed(page, address):
    page.goto(f"{address}#duplicates")
    expect(page.locator(".group", has_text="2 exact copies")).to_contain_text("copy of bread.txt")


def test_labelling_by_keyboard_training_and_export(page, address):
    page.goto(f"{address}#labels")
    page.get_by_text("Train a classifier").click()
    expect(page.get_by_role("status")).to_contain_text("Give two labels")
    page.get_by_role("link", name="Search").click()
    for words, label in (('"recipe"', "=food"), ('"team"', "sport")):
        search(page, words)
        for key in ("ArrowDown", "x", "ArrowRight", "x", "ArrowRight", "x", "l"):
            page.keyboard.press(key)
        page.keyboard.type(f"{label}\n")
        expect(page.locator("#search .label", has_text=label)).to_have_count(3)
        expect(page.locator("#selection")).to_be_hidden()
    page.get_by_role("link", name="Labels").click()
    page.get_by_text("Train a classifier").click()
    expect(page.get_by_role("status")).to_contain_text("From 6 texts: 100% right")
    page.locator("#labels .card", has_text="Our team").first.get_by_text("sport?").click()
    expect(page.locator("#labels .bar")).to_contain_text("sport 4")
    with page.expect_download() as download:
        page.get_by_text("Export CSV").click()
    assert Path(download.value.path()).read_text().count(",'=food") == 3


def test_topics_and_words(page, address):
    page.goto(address)
    expect(page.locator(".topic")).to_have_count(4)
    page.get_by_role("searchbox").fill("rivera riverb riverc")
    expect(page.get_by_role("status")).to_contain_text("of this text")
    expect(page.locator(".topic").first).to_contain_text("riverd")
    Path("words.vec").write_text("4 2\nking 1 1\nqueen -1 1\nman 1 0\nwoman -1 0\n")
    with serving("words.vec") as (other, _):
        page.goto(other)
        page.get_by_role("searchbox").fill("king - man + woman")
        expect(page.locator(".word span")).to_have_text(["queen"])
    page.get_by_role("searchbox").fill("king")
    expect(page.get_by_role("status")).to_contain_text("The server does not answer")


def test_a_phone_in_the_dark_and_the_api_page(page, address):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    for view in ("search", "map", "duplicates", "labels", "topics"):
        page.goto(f"{address}#{view}")
        expect(page.locator(f"#{view}")).to_have_attribute("aria-busy", "false")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 23)")
    page.locator("#theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 248)")
    page.goto(f"{address}docs")
    expect(page.get_by_text("/v1/embeddings")).to_be_visible()
