from tests.onnx import node_cases, operator_table


def test_each_case_passes_or_is_refused_and_the_pages_are_current():
    """One test, since collecting the cases takes seconds in each process that needs them."""
    refusals = node_cases.refusals()  # a wrong answer raises
    passing = node_cases.passing(refusals)
    assert passing == node_cases.PINNED.read_text().split(), "make operator-table"
    assert len(passing) >= 1750
    for name, reason in refusals.items():
        assert reason is None or any(cause in reason for cause in node_cases.CAUSES), name
    assert operator_table.page(refusals) == operator_table.PAGE.read_text(), "make operator-table"
