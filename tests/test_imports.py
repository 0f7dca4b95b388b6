import graphlib

import grimp
import pytest


def test_no_module_imports_itself_through_others():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("bench", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))
