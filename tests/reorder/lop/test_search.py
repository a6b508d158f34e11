from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mtcore.errors import LopsideError
from reorder.lop.kbest import best_orders
from reorder.lop.local_search import UNTIL_STABLE, local_search, order_value, search_step
from reorder.lop.matrix_files import read_matrix
from reorder.lop.problem import Problem, solve_problem
from reorder.lop.solver import EXACT_ITEMS, solve

SLIDES = [[0.8, 0.1, 2.0, -0.6, -1.7], [-5.4, 8.7, 8.1, 14.8], [3.0, 3.7, 16.0], [7.7, 1.9], [2.0]]


def value(matrix, order):
    return sum(matrix[a, b] for a, b in combinations(order, 2))


def neighbourhood(items):
    if len(items) < 2:
        return {items}
    return {
        order
        for split in range(1, len(items))
        for left in neighbourhood(items[:split])
        for right in neighbourhood(items[split:])
        for order in (left + right, right + left)
    }


@given(st.data(), st.integers(0, 7), st.sampled_from([0, 1.5]))
def test_one_step_equals_brute_force_over_its_neighbourhood(data, size, keep_bias):
    order = np.array(data.draw(st.permutations(range(size))), np.int32)
    cells = st.integers(-20, 20).map(lambda eighths: eighths / 8)
    matrix = data.draw(arrays(np.float32, (size, size), elements=cells, fill=st.nothing()))
    matrix[np.ix_(order, order)] += keep_bias * np.triu(np.ones((size, size)))
    reachable = neighbourhood(tuple(order))
    search_step(matrix, order)
    assert tuple(order) in reachable
    best = max(value(matrix, other) for other in reachable)
    assert order_value(matrix, order) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("steps", [1, UNTIL_STABLE])
def test_the_slides_example_reaches_its_true_optimum(steps):
    words, matrix = ["Das", "muß", "ich", "erst", "einmal", "klären"], np.zeros((6, 6), np.float32)
    for row, scores in enumerate(SLIDES):
        matrix[row, row + 1 :] = scores
    order = np.arange(6, dtype=np.int32)
    local_search(matrix, order, steps)
    assert " ".join(words[index] for index in order) == "Das ich muß erst einmal klären"
    assert tuple(order) == max(permutations(range(6)), key=lambda other: value(matrix, other))


def test_ties_leave_the_order_alone():
    assert not search_step(np.zeros((5, 5), np.float32), np.arange(5, dtype=np.int32))


def test_a_neighbour_reward_keeps_a_pair_together():
    matrix, neighbours = np.zeros((2, 3, 3), np.float32)
    matrix[0, 1], matrix[0, 2], matrix[1, 2] = 1, 0.1, -1
    for reward, expected in ((0, [0, 2, 1]), (1, [2, 0, 1])):
        neighbours[0, 1], order = reward, np.arange(3, dtype=np.int32)
        solve_problem(Problem(matrix, neighbours), order, 1)
        assert order.tolist() == expected


def test_no_swap_of_adjacent_spans_improves_on_the_climb(random):
    for size in range(2, 12):
        matrix = np.triu(random.uniform(-1, 0.3, (size, size)), 1).astype(np.float32)
        problem = Problem(matrix, 3 * random.random((size, size), np.float32))
        solve_problem(problem, order := np.arange(size, dtype=np.int32), 1)
        for i, j, k in combinations(range(size + 1), 3):
            swapped = np.concatenate([order[:i], order[j:k], order[i:j], order[k:]])
            assert problem.value(swapped) <= problem.value(order) + 1e-4


def test_the_best_orders_equal_brute_force(random):
    for _ in range(10):
        problem = Problem(*random.normal(size=(2, 4, 4)).astype(np.float32))
        ranked = sorted(permutations(range(4)), key=lambda order: -problem.value(np.array(order)))
        found = best_orders(problem, np.array(ranked[0], np.int32), 30)
        assert [scored.order for scored in found] == ranked
        assert [s.score for s in found] == pytest.approx(
            [problem.value(np.array(o)) for o in ranked], abs=1e-5
        )


@pytest.mark.parametrize("size", [1, 2, 7])
def test_small_problems_are_solved_exactly(random, size):
    matrix = random.normal(size=(size, size))
    found = solve(matrix)
    assert found.exact
    assert found.value == pytest.approx(value(matrix, found.order))
    assert found.value == pytest.approx(
        max(value(matrix, order) for order in permutations(range(size)))
    )


def test_a_large_problem_with_a_planted_order_is_solved(random):
    size = 3 * EXACT_ITEMS
    planted, matrix = random.permutation(size), random.random((size, size))
    matrix[np.ix_(planted, planted)] += np.triu(np.ones((size, size)))
    found = solve(matrix, seconds=0.2)
    assert (found.order, found.exact) == (planted.tolist(), False)


@pytest.mark.parametrize("text", ["2\n0 1\n2 0\n", "2\n0 1 2\n0", "0,1\r\n2,0\r\n"])
def test_a_matrix_is_read_with_or_without_its_size(tmp_path, text):
    (tmp_path / "m").write_text(text)
    assert read_matrix(tmp_path / "m").tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n0 1\n2\n", "no square"),
        ("2\n0 nan\n", "line 2"),
        ("9999\n1 2\n", "over 2000"),
        ("", "no square"),
    ],
)
def test_a_bad_matrix_is_refused(tmp_path, text, message):
    (tmp_path / "m").write_text(text)
    with pytest.raises(LopsideError, match=message):
        read_matrix(tmp_path / "m")
