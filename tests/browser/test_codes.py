import re

import numpy as np
import pytest
from playwright.sync_api import expect


def test_a_visitor_sees_recall_against_bytes_and_downloads_the_codes(screen):
    faiss, page = pytest.importorskip("faiss"), screen.page
    screen.open("data").press_pill("Pick a sample")
    page.get_by_text("Sentence embeddings").click()
    screen.see("2,000 rows × 384").run().see("Recall against bytes")
    advice = re.compile(r"Keep (\d+) bytes a row")
    expect(screen.headline).to_contain_text(advice)
    size = int(advice.match(screen.headline.inner_text())[1])
    with page.expect_download() as codes:
        screen.press("Get the codes")
    assert np.load(codes.value.path()).shape == (2000, size)
    with page.expect_download() as written:
        screen.press("faiss index")
    index = faiss.read_index(str(written.value.path()))
    assert (index.ntotal, index.d, index.sa_code_size()) == (2000, 384, size)
    with page.expect_download() as report:
        screen.press("Download").press("Report, at this dimension")
    assert "Recall against bytes" in report.value.path().read_text(encoding="utf-8")
