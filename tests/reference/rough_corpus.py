"""The demo corpus, made as untidy as real text.

The grammar alone has no rare words and none without a translation, so Kneser-Ney discounts fall
back to constants and phrase extraction never meets an unlinked word.
"""

from itertools import product
from random import Random

from pipeline.experiments.demo_corpus import _PEOPLE, _PLACES, _THINGS, generate

NOUNS = {german: english.split("/") for _, german, english in (*_PEOPLE, *_THINGS, *_PLACES)}
STEMS = ["".join(letters) for letters in product("bdfgklmnprst", "aeiouö", "lmnrs", "aio")]
GERMAN_FILLERS = ["ja", "doch", "mal", "wohl", "eben", ","]
ENGLISH_FILLERS = ["indeed", "just", "then", "of", "so", ","]
RARE, DROPPED, INSERTED = 0.5, 0.04, 0.04  # chances, for a noun and for any word


def rough_pairs(count, seed=1):
    """Tokenised pairs: the shortest third of a draw from the grammar, with a few longer ones."""
    random = Random(seed)
    drawn = sorted(generate(3 * count, seed), key=lambda pair: len(pair[0].split()))
    long = count // 10
    pairs = drawn[: count - long] + random.sample(drawn[count:], long)
    random.shuffle(pairs)
    stems = random.sample(STEMS, len(STEMS))
    rare = [_with_rare_words(*pair, stems, random) for pair in pairs]
    return [
        (jostle(german, GERMAN_FILLERS, random), jostle(english, ENGLISH_FILLERS, random))
        for german, english in rare
    ]


def jostle(line, fillers, random, dropped=DROPPED, inserted=INSERTED):
    """The line with some words dropped, and some fillers put in."""
    words = []
    for word in line.split():
        if random.random() < inserted:
            words += random.choices(fillers, _zipf(fillers))
        if random.random() >= dropped:
            words.append(word)
    return " ".join(words)


def _with_rare_words(german, english, stems, random):
    """Some nouns become made-up ones. Others become compounds, which English writes apart."""
    source, target = german.split(), english.split()
    for i, noun in enumerate(source):
        places = [j for j, word in enumerate(target) if word in NOUNS.get(noun, ())]
        if places and random.random() < RARE:
            (stem,), j = random.choices(stems, _zipf(stems)), places[0]
            if random.random() < 0.3:
                source[i], target[j] = f"{stem.title()}{noun.lower()}", f"{stem} {target[j]}"
            else:
                source[i], target[j] = stem.title(), stem
    return " ".join(source), " ".join(target)


def _zipf(words):
    return [1 / rank for rank in range(1, len(words) + 1)]
