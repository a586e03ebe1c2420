"""The upload's preview in Chromium, against the real `up`."""

from playwright.sync_api import expect

from tests.frontend.browsing import colours_in, sign_up

expect.set_options(timeout=30_000)

DOUBTFUL = """Datum;Eröffnung;Hoch;Tief;Schluss;Stück
01.02.2024;105.070;106.000;104.000;105.500;1.200
02.02.2024;105.500;107.000;105.000;106.250;1.300
02.02.2024;105.500;107.000;105.000;106.500;1.400
03.02.2024;53.100;54.000;52.000;52.500;2.900
"""


def test_a_doubtful_file_is_corrected_step_by_step_and_imported(page, stack):
    sign_up(page, stack)
    page.goto(f"{stack.url}/datasets/upload")
    expect(page.get_by_text("At most 10,000,000 rows and 1,024 MB")).to_be_visible()
    file = {"name": "ACME.csv", "mimeType": "text/csv", "buffer": DOUBTFUL.encode("utf-16")}
    page.get_by_label("Price file").set_input_files(file)
    page.get_by_role("button", name="Upload").click()

    for cause, label, choice in [
        ("could be 105.07 or 105070", "Number format", "comma"),
        ("could be day first or month first", "Date order", "dmy"),
        ("Lines 3 and 4 give different bars", "Different bars for one time", "last"),
    ]:
        expect(page.get_by_role("alert")).to_contain_text(cause)
        expect(page.get_by_role("button", name="Import")).to_have_count(0)
        page.get_by_label(label).select_option(choice)
        page.get_by_role("button", name="Read again").click()

    ends = page.get_by_role("region", name="First and last bar")
    expect(ends).to_contain_text("105,070")
    expect(ends).to_contain_text("2024-02-03")
    chart = page.get_by_role("img", name="The prices as they were read")
    expect(chart.locator("canvas").first).to_be_visible()
    page.get_by_text("Choose the columns").click()
    assert len(colours_in(chart)) > 2
    page.get_by_label("Volume").select_option("none")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Your corrections changed the reading")).to_be_visible()
    expect(ends).not_to_contain_text("1,200")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Read 3 bars of ACME")).to_be_visible()
