"""The report, as Firefox shows it."""

import base64
import io
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.by import By

from programs import evaluate, pixels

MARKUP = "<img src=x onerror=\"document.title='run'\"> &amp;  é <!--"


@pytest.fixture(scope="module")
def browser():
    prefix = Path(sys.prefix)
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.binary_location = str(prefix / "bin/FirefoxApp/firefox")
    environment = os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib")}
    service = webdriver.FirefoxService(str(prefix / "bin/geckodriver"), env=environment)
    with webdriver.Firefox(options, service) as driver:
        yield driver


def texts(parent, selector):
    return [element.get_property("textContent") for element in parent.find_elements(By.CSS_SELECTOR, selector)]


def test_the_page_shows_scores_and_pictures_worst_first_with_names_as_text(browser, scenes, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "set")
    for part in ("images", "masks", "targets"):
        (folder / part / "00000.png").rename(folder / part / f"{MARKUP}.png")
    results = shutil.copytree(folder / "images", folder / MARKUP)
    (results / "00001.png").rename(results / f"stray {MARKUP}.png")
    options = [f"--results={results}", f"--targets={folder}/targets", f"--masks={folder}/masks", "--telea"]
    scores = evaluate(*options, f"--report={tmp_path}/report.html", status=1)
    worst_first = sorted(scores["results"][0]["pictures"], key=lambda picture: picture["psnr_hole"])
    worst = pixels(results / worst_first[0]["name"])
    shutil.rmtree(folder)

    browser.get((tmp_path / "report.html").as_uri())
    assert browser.title == "Scores"
    assert texts(browser, "h3") == [picture["name"] for picture in worst_first]
    assert f"{MARKUP}.png" in texts(browser, "h3")
    assert texts(browser, "li") == scores["problems"]
    assert texts(browser, "tr:nth-child(2) td")[:4] == [str(results), "all", "5", f"{scores['mean']['psnr']:.2f}"]
    section = browser.find_element(By.TAG_NAME, "section")
    captions = texts(section, "figcaption")
    assert all(map(str.startswith, captions, ["input", str(results), "Telea", "truth"]))
    assert f"psnr_hole {worst_first[0]['psnr_hole']:.2f}" in captions[1]
    assert [image.get_property("naturalWidth") for image in browser.find_elements(By.TAG_NAME, "img")] == [64] * 20
    images = section.find_elements(By.TAG_NAME, "img")
    assert len({image.rect["y"] for image in images}) == 1
    assert np.array_equal(pixels(io.BytesIO(base64.b64decode(images[1].get_attribute("src").split(",")[1]))), worst)


def test_a_lower_is_better_score_sorts_the_other_way_and_large_pictures_shrink(browser, metric_weights, tmp_path):
    for part in ("results", "targets"):
        (tmp_path / part).mkdir()
    for name, red in (("a", 10), ("b", 250), ("c", 0)):
        Image.new("RGB", (1024, 40)).save(tmp_path / f"targets/{name}.png")
        Image.new("RGB", (1024, 40), (red, 0, 0)).save(tmp_path / f"results/{name}.png")
    options = [f"--{part}={tmp_path / part}" for part in ("results", "targets")]
    options += ["--metrics=lpips,psnr", f"--weights={metric_weights.converted}", "--shown=2"]
    evaluate(*options, f"--report={tmp_path}/report.html")
    browser.get((tmp_path / "report.html").as_uri())
    assert texts(browser, "h3") == ["b.png", "a.png"]
    assert texts(browser, "p")[0].startswith("2 of 3, worst first by lpips")
    assert [image.get_property("naturalWidth") for image in browser.find_elements(By.TAG_NAME, "img")] == [512] * 4
