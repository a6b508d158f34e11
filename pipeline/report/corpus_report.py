"""What the report of `FullExperiment` says about the data: what it gives, and what became of it."""

import math
from collections.abc import Mapping, Sequence

from pipeline.report.page import Results, Section
from pipeline.report.plots import Plot

_USES = {
    0.7: "Much of its output may need only light editing.",
    0.55: "Expect a draft that a translator must correct.",
    0.4: "Expect the gist at best, with errors in most sentences.",
    0.0: "Expect some right words, but few sentences that a reader can trust.",
}
"""By the least share of the references' words that the output has."""


def in_plain_words(results: Results) -> list[str]:
    """How good the best system is, what it never saw, and what more data would gain."""
    found = results["words_found"]
    use = next(text for least, text in _USES.items() if found >= least)
    unseen = results["corpus"]["unseen"]["test"]
    lines = [
        f"The best system writes {found:.0%} of the words in the test set's translations. {use}",
        f"Of the test set's words, {unseen['source']:.0%} of the source's and "
        f"{unseen['target']:.0%} of the target's never occur in train.",
    ]
    if curve := _curve(results):
        (share, first), *_, (_, last) = curve
        gain = (last - first) / -math.log2(share / 100)
        lines.append(
            f"Twice as much data of the same kind would gain about {gain:.1f} chrF."
            if gain >= 0.05
            else "More data of the same kind would gain little. Look for text that is like dev."
        )
    return lines


def curve_sections(results: Results) -> list[Section]:
    if not (curve := _curve(results)):
        return []
    plot = Plot("Share of the training text, %", "chrF on dev", {"baseline": curve})
    note = "Each point has the weights and the links that all the data gave."
    return [Section("Learning curve", [note], plots={"learning-curve": plot})]


def _curve(results: Results) -> list[tuple[float, float]]:
    return [(100 * float(share), y) for share, y in (results["learning_curve"] or {}).items()]


def overlap_caveats(corpus: Results) -> list[str]:
    dropped = sum(corpus["dropped"].get(f"source is in {split}", 0) for split in ("dev", "test"))
    counts = {
        "training pairs were dropped, since their source is in dev or test": dropped,
        "test references occur in train": corpus["shared"]["test references that occur in train"],
        "test sources occur in dev": corpus["shared"]["test sources that occur in dev"],
    }
    found = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return [f"{found}."] if found else []


def spelling_caveats(results: Results) -> list[str]:
    if not _respelt_texts(results):
        return []
    return ["Training text was rewritten in dev's spelling. To keep its own, give --respell false."]


def corpus_section(results: Results) -> Section:
    corpus = results["corpus"]
    counts = {"read for training": corpus["read"]}
    counts |= {f"dropped: {reason}": count for reason, count in corpus["dropped"].items()}
    counts |= {f"used for {split}": count for split, count in corpus["pairs"].items()}
    optional = {
        "mismatched, and so left out of the baseline's tables": results["mismatched"],
        "dictionary entries used": corpus["dictionary"],
    }
    counts |= {name: count for name, count in optional.items() if count} | corpus["shared"]
    if monolingual := results["monolingual"]:
        counts |= {"monolingual lines used": monolingual["used"]}
        counts |= {f"monolingual lines dropped: {r}": n for r, n in monolingual["dropped"].items()}
    notes = [f"The {side} is {decision}." for side, decision in corpus["text"].items()]
    for text, rules in _respelt_texts(results).items():
        listed = ", ".join(f"“{old}” to “{new}”" for old, new in rules)
        notes.append(f"Respelt in {text}, in this order: {listed}.")
    rows = [["Pairs", "Count"], *([name, f"{count:,}"] for name, count in counts.items())]
    return Section("Corpus", notes, {"corpus": rows})


def _respelt_texts(results: Results) -> Mapping[str, Sequence[Sequence[str]]]:
    texts = {
        f"the {side} of {part}": rules
        for part, sides in results["corpus"]["spelling"].items()
        for side, rules in sides.items()
    }
    texts |= results["monolingual"]["spelling"] if results["monolingual"] else {}
    return {text: rules for text, rules in texts.items() if rules}
