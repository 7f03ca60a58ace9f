from tests.differential import operator_table
from tests.differential.case import GENERATORS
from tests.harness import needs_opencl


def test_every_operator_is_compared_with_litert(plait):
    implemented = set(operator_table.implemented_builtins(plait))
    assert len(implemented) >= 135
    assert implemented - set(GENERATORS) == operator_table.IN_THE_CORE


@needs_opencl
def test_the_page_is_current(plait):
    assert operator_table.page(plait) == operator_table.PAGE.read_text(), "make operator-table"
