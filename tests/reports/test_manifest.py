from covbench.reports import Board, Manifest
from covbench.reports.manifest import Row


def board(folds="same", **rows):
    keys = {"suite": "s", "dataset": "d", "split": "patient", "protocol": "fixed-split"}
    return Board(**keys, folds_digest=folds, rows=rows)


def rows_after(*boards):
    (merged,) = Manifest(budget="quick").updated(boards).boards
    return merged.rows


def test_later_methods_join_in_the_suites_order_and_a_changed_one_is_replaced():
    first = board(rival=Row(title="old", position=1), other=Row(title="kept", position=2))
    second = board(paper=Row(title="added", position=0), rival=Row(title="new", position=1))
    assert [row.title for row in rows_after(first, second).values()] == ["added", "new", "kept"]


def test_other_folds_replace_the_board():
    assert list(rows_after(board(a=Row(title="")), board("other", b=Row(title="")))) == ["b"]


def test_weights_that_are_out_of_reach_later_lose_no_result():
    rows = rows_after(board(a=Row(title="ran")), board(a=Row(title="", left_out="no weights.")))
    assert rows["a"].title == "ran"
