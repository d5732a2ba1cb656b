"""The report's figures, from the findings of a fresh replay and of this repository's notebook."""

from pathlib import Path

import pytest
from scipy.stats import fisher_exact

import labbook
from studies.lying_map.replay import PLANNED, POST_HOC, replay


@pytest.fixture(scope="module", params=["repository", "replay"])
def rows(request, tmp_path_factory):
    if request.param == "replay":
        replay(book := labbook.init(tmp_path_factory.mktemp("lying-map")))
    else:
        book = labbook.open(Path(__file__).parents[2])
    findings = {name: book.finding(name) for name in (*PLANNED, *POST_HOC)}
    assert {name for name, finding in findings.items() if finding.timing == "post hoc"} == set(POST_HOC)
    assert {finding.verdict for finding in findings.values()} == {None, "supported"}
    sizes = [book.table(f"map_{suite}").counts.valid for suite in ("primary", "stress", "supplement")]
    assert sizes == [778_240, 40_960, 217_728]

    def by(name, *columns):
        return {tuple(row[column] for column in columns): row for row in findings[name].rows}

    return by


def test_every_published_figure_is_reproduced(rows):
    """One test, so that parallel workers do not each replay the study."""
    check_scoreboard(rows)
    check_comparisons(rows)
    check_controls(rows)
    check_stress_sample(rows)


def check_scoreboard(rows):
    wins = {key: row["wins"] for key, row in rows("map_scoreboard", "policy", "rope").items()}
    assert {(rate.n, rate.exhaustive) for rate in wins.values()} == {(54_432, True)}
    assert {policy: (wins[policy, False].k, wins[policy, True].k) for policy, _ in wins} == {
        "Believer": (48_186, 48_186),
        "Repairer": (54_012, 54_390),
        "Explorer": (52_740, 54_180),
        "Scout": (53_858, 53_858),
        "Detective": (53_900, 53_928),
    }
    later = rows("map_budget", "player", "budget")
    assert all(row["wins"].exhaustive for row in later.values())
    assert {player: [later[player, budget]["wins"].k for budget in (8, 9, 10)] for player, _ in later} == {
        "Repairer": [54_012, 54_042, 54_042],
        "Repairer with rope": [54_390, 54_420, 54_420],
        "Scout": [53_858, 54_314, 54_368],
        "Scout with rope": [53_858, 54_360, 54_432],
    }
    assert rows("map_agreement")[()] == {"episodes": 217_728, "unmatched": 0, "disagreements": 0}


def check_comparisons(rows):
    scout = rows("map_scout", "rope")[False,]["gain"]
    assert (scout.gained, scout.lost) == (326, 480)
    detective = rows("map_detective", "rope")[False,]
    assert [detective[c] for c in ("gained", "lost", "common_wins", "actions_saved")] == [
        42,
        0,
        53_858,
        10_662,
    ]
    traps = rows("map_traps", "policy")
    assert [traps["Repairer",]["entered_no_exit"], traps["Scout",]["entered_no_exit"]] == [390, 64]
    assert traps["Repairer",]["on_first_wrong_sign"] == 136
    rope = rows("map_rope", "policy")
    assert [rope["Scout",]["rope_used"], rope["Believer",]["rope_used"]] == [64, 0]
    assert [row["gain"].lost for row in rope.values()] == [0] * 5


def check_controls(rows):
    controls = rows("map_controls", "policy", "rope")
    assert [(row["solvable_worlds"], row["unsolvable_wins"]) for row in controls.values()] == [(3024, 0)] * 10
    imperfect = {key: row["accurate_wins"] for key, row in controls.items() if row["accurate_wins"] != 3024}
    assert imperfect == {("Explorer", False): 2930, ("Explorer", True): 3010}


def check_stress_sample(rows):
    ours = rows("map_stress", "rope")[False,]
    n, gain = ours["scout"].n, ours["gain"]
    for k, total, their_k, their_total in [
        (n, 4096, 3001, 4096),
        (ours["scout"].k, n, 2917, 3001),
        (ours["detective"].k, n, 2845, 3001),
        (gain.gained, n, 48, 3001),
        (gain.lost, n, 120, 3001),
    ]:
        assert fisher_exact([[k, total - k], [their_k, their_total - their_k]]).pvalue > 0.05
