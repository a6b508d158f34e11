import pytest

from mtcore.text.word_list import finder, listed


@pytest.mark.parametrize("key", [str, str.lower])
@pytest.mark.parametrize("size", [0, 1, 2, 40])
def test_a_finder_agrees_with_a_dictionary(random, key, size):
    words = ["".join(random.choice(list("aAbé!\t"), random.integers(1, 4))) for _ in range(99)]
    by_key = {key(word): word for word in words[:size]}
    find = finder(listed(by_key.values(), key), key)
    assert [find(key(word)) for word in words] == [by_key.get(key(word)) for word in words]
