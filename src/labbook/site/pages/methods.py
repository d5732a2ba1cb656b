"""How a finding was worked out, in plain words."""

from collections.abc import Iterator

from labbook.findings import Finding
from labbook.site.pages.results import estimates

# A word in an estimate's own statement of its method, and what that means to a reader.
_MEANINGS = {
    "exhaustive": "Every case in the population was run, so the figure has no sampling error.",
    "pass@": "It is the chance that at least one of k tries passes, worked out for each task and then averaged.",
    "pass^": "It is the chance that all of k tries pass, worked out for each task and then averaged.",
    "wilson": "It is a share of rows. Wilson's interval stays sound with few rows, and near 0 or 100%.",
    "clopper": "It is a share of rows. Clopper and Pearson's interval errs on the wide side.",
    "student": "It is a mean, and its interval comes from how much the values vary.",
    "order statistics": "It is a percentile. Its interval is read from the sorted values, whatever their shape.",
    "newcombe": "It is the difference between the shares of two independent groups.",
    "welch": "It is the difference between the means of two independent groups, whose spreads may differ.",
    "paired": "Both arms ran on the same cases, so each case is compared with itself.",
    "cluster": "Rows of one unit are not independent, so the interval counts units, not rows.",
    "arithmetic": "It combines other estimates, so its interval is wider and holds at a lower level than theirs.",
}


def methods_of(finding: Finding) -> Iterator[tuple[str, str, str]]:
    """For each column of estimates: its name, the methods that it names, and what they mean."""
    result = finding.result
    for index, column in enumerate(result.columns if result else ()):
        found = estimates(result, index) if result else []
        if named := "; ".join(list(dict.fromkeys(e.text.method for e in found if e.method))[:6]):
            meanings = [meaning for word, meaning in _MEANINGS.items() if word in named.lower()]
            if any(e.invalid != 0 for e in found):
                meanings.append("Invalid trials never took place, and count as neither pass nor fail.")
            if any(e.missing for e in found):
                meanings.append("Rows with no value are left out and counted as missing.")
            yield column.name, named, " ".join(meanings)
