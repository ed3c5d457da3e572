"""The table's controls, clicked and typed as a person does, on a server and on a static site."""

import re

import pytest
from builders import grouped_results, results, save
from harness import Site, run, serving
from playwright.sync_api import expect

from leaderboard import Board

ROWS = "#board tbody tr[data-id]"


@pytest.fixture(params=["starter", pytest.param("starter_site", marks=pytest.mark.slow)])
def host(request):
    return request.getfixturevalue(request.param)


def type_into(box, text):
    box.click()
    box.page.keyboard.press("Control+A")
    box.page.keyboard.type(text)


def test_number_boxes_take_a_click_and_a_decimal_comma_and_the_counts_follow(visit, host):
    page, board = visit(host, width=1280), Board(host.home)
    page.locator("#filter-menu summary").first.click()
    gpu = page.get_by_label("Fits a GPU of so many GB")
    assert gpu.bounding_box()["width"] >= 50
    gpu.click()
    page.keyboard.type("24")
    expect(page).to_have_url(re.compile(r"vram=24$"))
    expect(page.locator("#count")).to_contain_text("hidden by the limit of 24 GB")
    for band in ("7-65B", "65B+"):
        fitting = len(board.list(filters={"vram": "24", "size": band}))
        expect(page.locator(f"#filters label:has([value='{band}']) small")).to_have_text(str(fitting))
    type_into(page.get_by_label("Billions of parameters, to"), "0,5")
    expect(page.locator(ROWS)).to_have_count(len(board.list(filters={"max_params": "0.5"})))
    expect(page.locator("#count")).to_contain_text("the limit of 0.5B and 24 GB")


def test_a_click_on_a_tab_before_the_scripts_have_come_is_kept(browser, host):
    with browser.new_context() as context:
        page, held = context.new_page(), []
        page.route("**/tabs.js", held.append)
        page.goto(f"{host.url}/", wait_until="commit")
        page.get_by_role("tab", name="About").click()
        expect(page.get_by_role("tab", name="About")).to_have_attribute("aria-selected", "true")
        while not held:
            page.wait_for_timeout(20)
        held[0].continue_()
        expect(page.get_by_role("heading", name="Ranks and noise")).to_be_visible()
        page.wait_for_selector("body" if isinstance(host, Site) else "body.ready", state="attached")
        assert page.locator("table.wordy").evaluate("table => getComputedStyle(table).borderLeftWidth") == "0px"


def test_the_keyboard_changes_nothing_by_accident_and_never_loses_its_place(visit, host):
    page = visit(host, "suite=independent", width=800)
    page.locator("#filter-menu summary").first.click()
    more = page.locator("[data-filter=license] summary")
    more.focus()
    page.keyboard.press("ArrowDown")
    assert "license" not in page.url
    for key in ("Enter", "Tab", "Space"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("license="))
    expect(page.locator("[data-filter=license] details :checked")).to_be_focused()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Clear", exact=True).press("Enter")
    expect(page.locator("#board .scroller")).to_be_focused()

    page.locator("#board th[data-key=released] button").focus()
    for _ in range(14):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(
            """() => {
                const { x, y, width, height } = document.activeElement.getBoundingClientRect();
                return [x + 4, x + width - 4].every((left) => document.activeElement.contains(document.elementFromPoint(left, y + height / 2)));
            }"""  # noqa: E501
        )
    for row in (0, 1):
        page.locator(f"{ROWS} .pin").nth(row).click()
    page.get_by_role("button", name="Compare the 2 pinned").press("Enter")
    expect(page.get_by_role("tab", name="Compare")).to_be_focused()


def test_a_weighted_benchmark_shows_and_the_official_average_leaves_no_trace(visit, host):
    page = visit(host)
    page.get_by_label("Rank by").select_option(label="Maths")
    expect(page.locator("th[data-key=bbh]")).to_have_count(0)
    page.locator("#weight-menu summary").click()
    type_into(page.locator("#weights [name=bbh]"), "0,5")
    expect(page.locator("th[data-key=bbh]")).to_be_visible()
    expect(page).to_have_url(re.compile("bbh:0.5"))
    page.keyboard.press("Escape")
    page.locator("th[data-key=move] button").click()
    page.locator("#weight-menu summary").click()
    page.get_by_role("button", name="Back to the official average").click()
    expect(page).to_have_url(re.compile(r"/$"))


def test_in_a_tall_frame_details_open_where_the_visitor_is_looking(browser, host):
    with browser.new_context(viewport={"width": 1300, "height": 500}) as context:
        page = context.new_page()
        page.route("**/outer", lambda route: route.fulfill(content_type="text/html", body="<body>"))
        page.goto(f"{host.url}/outer")
        page.evaluate("url => (document.body.innerHTML = `<iframe src='${url}/' width=1250 height=3000>`)", host.url)
        frame = page.frame_locator("iframe")
        frame.locator("table[aria-rowcount]").wait_for()
        page.mouse.wheel(0, 0)
        page.evaluate("scrollTo(0, 700)")
        frame.locator(f"{ROWS} .name").nth(17).click()
        expect(frame.locator("#details h2")).to_be_in_viewport()
        expect(frame.get_by_role("button", name="Close")).to_be_in_viewport()
        assert page.evaluate("scrollY") > 500


def test_plotly_is_fetched_ahead_unless_the_visitor_saves_data(browser, host):
    def fetches_plotly(script):
        with browser.new_context() as context:
            page, replies = context.new_page(), []
            page.add_init_script(script)
            page.on("response", lambda reply: replies.append(reply))
            page.goto(f"{host.url}/")
            page.wait_for_selector("table[aria-rowcount]")
            page.wait_for_timeout(1500)
            assert page.evaluate("window.Plotly") is None
            return any(b"plotly.js v" in reply.body()[:200] for reply in replies if reply.url.endswith(".js"))

    assert fetches_plotly("")
    assert not fetches_plotly("Object.defineProperty(navigator, 'connection', {value: {saveData: true}})")


def test_switching_suites_shows_that_it_is_loading(visit, host):
    page, held = visit(host), []
    page.route(re.compile(r"/board/(data/|[0-9a-f]{12}\.json)"), held.append)
    page.get_by_label("Suite").select_option("independent")
    expect(page.locator("#source")).to_have_text("Loading Today's models…")
    page.unroute_all()
    expect(page.locator("#source")).to_contain_text("Epoch AI")


@pytest.mark.slow
def test_a_small_private_board_shows_only_what_it_has_a_use_for_and_follows_a_renamed_topic(visit, home, tmp_path):
    run(home, "suite", "init", grouped_results(tmp_path / "runs", models=3), "--suite", "own")
    run(home, "import", tmp_path / "runs", "--suite", "own")
    save(home / "settings.toml", 'suites = ["own"]')
    with serving(home) as server:
        page = visit(server)
        expect(page.locator("#source")).not_to_contain_text("local")
        for name in ("Queue", "Raw vs normalized"):
            expect(page.get_by_role("tab", name=name)).to_have_count(0)
        page.locator("th[data-key=law_topic] button").first.click()
        page.locator("th[data-key=law_topic] .open").click()
        page.get_by_role("tab", name="Compare").click()
        page.get_by_role("button", name="Compare the table's first two").click()
        suite = home / "suites/own.toml"
        save(suite, suite.read_text().replace('topic = "law"', 'topic = "justice"'))
        expect(page.locator("[data-panel=compare]")).to_contain_text("Justice")
        expect(page.locator("[data-panel=compare]")).not_to_contain_text("_topic")


@pytest.mark.slow
def test_training_curves_follow_topics_and_star_no_flagged_checkpoint(visit, home, tmp_path):
    board = Board(home)
    for step, value in ((1, 0.4), (2, 0.7), (3, 0.5)):
        board.import_(results(f"/runs/sft/checkpoint-{step}", value))
    run(home, "flag", board.list("checkpoint-2")["id"].iloc[0], "--reason", "It saw the test set")
    with serving(home) as server:
        page = visit(server, "tab=trends")
        caption = page.locator("figure:has(h3:text('over training')) figcaption")
        expect(caption).to_contain_text(re.compile(r"at step 3.*at step 2 is flagged, so it has no star"))
        page.get_by_role("tab", name="Leaderboard").click()
        page.get_by_label("Rank by").select_option(label="Reasoning")
        page.get_by_role("tab", name="Trends").click()
        expect(page.get_by_role("heading", name="Your average over training")).to_be_visible()
        expect(page.get_by_role("heading", name="IFEval", exact=True)).to_have_count(0)


@pytest.mark.slow
def test_a_visitor_whose_password_has_changed_is_told_to_reload(browser, home):
    with serving(home, env={"LEADERBOARD_PASSWORD": "open sesame"}) as server, browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        page.get_by_label("Password").press_sequentially("open sesame\n")
        page.wait_for_selector("table[aria-rowcount]")
        context.add_cookies([cookie | {"value": "of the old password"} for cookie in context.cookies()])
        expect(page.locator("#notices")).to_contain_text("password has changed. Reload the page")
