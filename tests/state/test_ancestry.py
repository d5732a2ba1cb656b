from hypothesis import given
from hypothesis import strategies as st

from labbook.ledger.graph import Graph


@st.composite
def histories(draw):
    parents = {"0": ()}
    for number in range(1, draw(st.integers(1, 25))):
        parents[str(number)] = tuple(draw(st.sets(st.sampled_from(list(parents)), min_size=1, max_size=3)))
    return parents


@given(histories(), st.data())
def test_ancestry_agrees_with_walking_the_parents(parents, data):
    graph, ancestors = Graph(), {}
    for record, direct in parents.items():
        graph.add(record, direct)
        ancestors[record] = set(direct).union(*(ancestors[parent] for parent in direct))
    assert {record: {a for a in parents if graph.precedes(a, record)} for record in parents} == ancestors
    some = data.draw(st.sets(st.sampled_from(list(parents))))
    assert set(graph.latest(some)) == {a for a in some if not any(a in ancestors[b] for b in some)}
    assert graph.heads == set(parents).difference(*ancestors.values())
