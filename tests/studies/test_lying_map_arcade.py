import random
from itertools import product
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from studies.lying_map import arena
from studies.lying_map.policies import POLICIES, play

ARCADE = Path(arena.__file__).with_name("arcade") / "index.html"


@pytest.fixture(params=[390, 1440])
def page(browser, request):
    page = browser.new_page(viewport={"width": request.param, "height": 900})
    faults = []
    page.on("pageerror", faults.append)
    page.on("request", lambda asked: asked.url.startswith("file:") or faults.append(asked.url))
    page.goto(ARCADE.as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= request.param
    page.close()
    assert faults == []


@pytest.mark.parametrize("page", [1440], indirect=True)
def test_the_engine_agrees_with_python_on_2450_episodes(page):
    draw = random.Random(2450)
    primary = list(arena.primary_cases())
    accurate, one_error = ([case for case in primary if case.errors == errors] for errors in (0, 1))
    cases = (
        draw.sample(accurate, 45) + draw.sample(one_error, 100) + draw.sample(list(arena.stress_cases()), 100)
    )
    episodes = list(product(cases, POLICIES, (False, True)))
    assert len(episodes) == 2450
    played = page.evaluate(
        """episodes => episodes.map(([number, world, map, policy, rope]) =>
            new LyingMap.Episode(number === null ? {world, map} : LyingMap.numberedCase(number), {rope, budget: 12})
                .finish(policy).steps.map(step => [step.verb, step.door, step.room]))""",
        [[c.number if c.errors < 2 else None, c.world, c.map, policy, rope] for c, policy, rope in episodes],
    )
    assert played == [
        [[*step.action, step.room] for step in play(case, policy, rope=rope, budget=12)]
        for case, policy, rope in episodes
    ]


def test_a_game_is_won_by_mouse(page):
    page.select_option("#case", "8407")
    for button in (
        "Move through B",
        "Move through A",
        "Rope to Camp",
        "Move through B",
        "Inspect B",
        "Move through B",
    ):
        page.get_by_role("button", name=button).click()
    assert page.inner_text("#status") == "Won: entered the Vault on action 6 of 8."
    assert page.locator("#log .wrong").all_inner_texts() == [
        "Through Mill A to Pond. Wrong sign: the map says Vault."
    ]


def test_a_game_is_played_by_keyboard_and_ends_at_the_budget(page):
    page.keyboard.type("brr1a222222b")
    assert page.locator("#log li").count() == 8
    assert page.inner_text("#log").count("Rope") == 1
    assert page.inner_text("#status").startswith("Lost")
    page.keyboard.type("xbbb")
    assert page.inner_text("#status").startswith("Won")


def test_one_more_action_turns_scouts_loss_into_a_win(page):
    page.select_option("#player", "Scout")
    page.keyboard.type("nf")
    assert page.inner_text("#status").startswith("Lost")
    page.locator("#budget").press("ArrowRight")
    page.get_by_role("button", name="Finish").click()
    assert page.inner_text("#status") == "Won: entered the Vault on action 9 of 9."


def test_the_true_map_is_hidden_again_in_a_fresh_world(page):
    page.get_by_text("Spoiler").click()
    assert page.locator("#true-map").is_visible()
    assert Axe().run(page).violations_count == 0
    page.get_by_role("button", name="Fresh world").click()
    assert not page.locator("#true-map").is_visible()
    assert page.locator("#true-map .wrong").count() == 1
