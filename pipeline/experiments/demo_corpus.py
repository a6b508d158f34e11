"""A synthetic German-English corpus from a small grammar, so that the experiment needs no download.

It has verb-final clauses, participles, separable verbs and fronted objects. A reflexive's
translation depends on a subject that is too far away for a phrase, which leaves work for rescoring.
Some German words have two translations, chosen at random, so no system can be perfect.
"""

import zlib
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from mtcore.io.writing import write_lines

SIZES = {"train": 3000, "dev": 200, "test": 300}


def _table(text: str) -> list[list[str]]:
    """A table of words, from its text.

    Rows end at semicolons. In a cell, `_` is a space and `/` separates alternatives.
    """
    return [row.split() for row in text.split(";")]


_PEOPLE = _table(
    """m Lehrer teacher; f Ärztin doctor; m Bäcker baker; f Richterin judge; n Kind child;
    m Fahrer driver; f Malerin painter; m Minister minister; f Nachbarin neighbour;
    n Mädchen girl; m Gärtner gardener; f Sängerin singer; m Schüler pupil/student;
    f Köchin cook; m Gast guest"""
)
_THINGS = _table(
    """n Buch book; m Brief letter; f Karte map/card; n Paket parcel; m Bericht report;
    f Uhr clock; n Bild picture/painting; m Koffer suitcase; f Lampe lamp;
    n Fahrrad bicycle; m Plan plan; f Tasche bag; n Radio radio; m Schlüssel key;
    f Kiste box/crate; m Tisch table; f Rechnung bill"""
)
_PLACES = _table(
    """m Garten garden; f Küche kitchen; n Dorf village; m Keller cellar; f Stadt town/city;
    n Museum museum; m Hafen harbour; f Schule school; n Büro office; m Laden shop"""
)
_ADJECTIVES = _table(
    """alt old; neu new; klein small/little; groß big/large; schön beautiful; seltsam strange;
    berühmt famous; ruhig quiet; fremd foreign; wichtig important; freundlich friendly"""
)
_TIMES = _table("heute today; wieder again; oft often; am_Montag on_Monday; im_Winter in_winter")
# Smoothing needs some words that follow only two or three others.
_SPANS = _table(
    """bis_Montag until_Monday; seit_dem_Winter since_winter; am_Freitag on_Friday;
    bis_Freitag until_Friday; seit_Freitag since_Friday"""
)
_VERBS = _table(
    """kauft - kaufen gekauft buys buy bought; sucht - suchen gesucht seeks seek sought;
    findet - finden gefunden finds find found; sieht - sehen gesehen sees see seen;
    verkauft - verkaufen verkauft sells sell sold;
    trägt - tragen getragen carries carry carried;
    versteckt - verstecken versteckt hides hide hidden;
    holt - holen geholt fetches fetch fetched;
    holt ab abholen abgeholt collects collect collected;
    macht auf aufmachen aufgemacht opens open opened;
    macht zu zumachen zugemacht closes close closed;
    gibt zurück zurückgeben zurückgegeben returns return returned;
    sieht an ansehen angesehen examines examine examined;
    sucht aus aussuchen ausgesucht chooses choose chosen"""
)
_MODALS = _table("muss must; kann can; will wants_to; wird will; soll should")
_OPENINGS = _table(
    """wir_wissen_,_dass we_know_that; ich_frage_,_ob I_ask_whether;
    sie_lachen_,_weil they_laugh_because"""
)
_REFLEXIVES = {"der": "himself", "die": "herself", "das": "itself"}
# The definite article and the adjective's ending, by case and gender.
_DECLENSION = {
    "nominative": {"m": ("der", "e"), "f": ("die", "e"), "n": ("das", "e")},
    "accusative": {"m": ("den", "en"), "f": ("die", "e"), "n": ("das", "e")},
    "dative": {"m": ("dem", "en"), "f": ("der", "en"), "n": ("dem", "en")},
}


class _Phrase(NamedTuple):
    german: str
    english: str


class _Verb(NamedTuple):
    second: str  # in a main clause, the part in second place and the part at the end
    last: str
    final: str  # the whole verb at the end of a subordinate clause
    english: str


def write_demo(parent: Path) -> Path:
    """Write disjoint `train`, `dev` and `test` sets to a folder named by their checksum."""
    everything = generate(sum(SIZES.values()), is_full=True)
    folder = parent / f"demo-{zlib.crc32(repr(everything).encode()):08x}"
    pairs = iter(everything)
    for split, size in SIZES.items():
        for language, lines in zip(
            ("de", "en"), zip(*islice(pairs, size), strict=True), strict=True
        ):
            path = folder / f"{split}.{language}"
            if not path.exists() or path.read_bytes() != "\n".join([*lines, ""]).encode():
                write_lines(path, lines)
    return folder


def generate(count: int, seed: int = 1, is_full: bool = False) -> list[tuple[str, str]]:
    """Tokenised pairs with distinct German sides. The full grammar has reflexives and `_SPANS`."""
    random = Random(seed)
    pairs = dict[str, str]()
    while len(pairs) < count:
        german, english = (_finish(side, random) for side in _sentence(random, is_full))
        pairs[german] = english
    return list(pairs.items())


def _finish(text: str, random: Random) -> str:
    line = " ".join(random.choice(word.split("/")) for word in text.split()).replace("_", " ")
    return f"{line[0].upper()}{line[1:]} ."


def _sentence(random: Random, is_full: bool) -> _Phrase:
    subject = _noun_phrase(random, _PEOPLE, "nominative")
    verb = _verb(random)
    thing = _noun_phrase(random, _THINGS, "accusative")
    times = _TIMES + _SPANS * is_full
    time = _Phrase(*random.choice(times)) if random.random() < 0.4 else _Phrase("", "")
    place = _modifier(random, "in", "in", _PLACES)
    company = _modifier(random, "mit", "with", _PEOPLE)
    middle = f"{time.german} {company.german} {place.german}"
    english = " ".join(part.english for part in (subject, verb, thing, place, company, time))
    if is_full and random.random() < 0.6:
        middle += " für sich"
        english += f" for {_REFLEXIVES[subject.german.split()[0]]}"
    shape = random.random()
    if shape < 0.35:
        opening = _Phrase(*random.choice(_OPENINGS))
        german = f"{opening.german} {subject.german} {thing.german} {middle} {verb.final}"
        return _Phrase(german, f"{opening.english} {english}")
    first, third = (thing, subject) if shape < 0.55 else (subject, thing)
    return _Phrase(f"{first.german} {verb.second} {third.german} {middle} {verb.last}", english)


def _verb(random: Random) -> _Verb:
    finite, particle, infinitive, participle, present, base, past = random.choice(_VERBS)
    tense = random.choice(("present", "perfect", "modal"))
    if tense == "present":
        particle = particle.strip("-")
        return _Verb(finite, particle, f"{particle}{finite}", present)
    if tense == "perfect":
        return _Verb("hat", participle, f"{participle} hat", f"has {past}")
    modal, english = random.choice(_MODALS)
    return _Verb(modal, infinitive, f"{infinitive} {modal}", f"{english} {base}")


def _noun_phrase(random: Random, nouns: list[list[str]], case: str) -> _Phrase:
    gender, german, english = random.choice(nouns)
    article, ending = _DECLENSION[case][gender]
    for stem, adjective in random.sample(_ADJECTIVES, random.choice((0, 0, 1, 1, 2))):
        german = f"{stem}{ending} {german}"
        english = f"{adjective} {english}"
    return _Phrase(f"{article} {german}", f"the {english}")


def _modifier(random: Random, german: str, english: str, nouns: list[list[str]]) -> _Phrase:
    if random.random() < 0.5:
        return _Phrase("", "")
    noun = _noun_phrase(random, nouns, "dative")
    return _Phrase(f"{german} {noun.german}", f"{english} {noun.english}")
