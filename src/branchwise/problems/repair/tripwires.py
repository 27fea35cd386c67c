"""The project's tests, altered so that they must fail. A command that passes them is not running them."""

import ast

from branchwise.problems.repair.patches import parse
from branchwise.problems.repair.project import Project

FAIL = '__import__("unittest").TestCase().assertEqual("tripwire", "")'


def tripwired(project: Project) -> dict[str, str]:
    """The new text of each Python test file, and of each script that the command names."""
    files = {}
    for name in project.sources.keys() - project.editable:
        text, is_named = project.sources[name], name in project.named
        if name.endswith(".py") and (altered := _python(text, is_named)):
            files[name] = altered
        elif name.endswith(("js", "ts")) and is_named:
            files[name] = f'{text}\nthrow new Error("tripwire");\n'
    return files


def _python(text: str, is_script: bool) -> str | None:
    """Each test fails at its end. So does a script that has no test functions."""
    try:
        module = parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None
    functions = (
        node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    if tests := [function for function in functions if function.name.startswith("test")]:
        for test in tests:
            test.body += ast.parse(FAIL).body
        return ast.unparse(module)
    return f"{ast.unparse(_BeforeExits().visit(module))}\n{FAIL}\n" if is_script else None


class _BeforeExits(ast.NodeTransformer):
    """A script's own way out becomes a failure too, once its argument, such as `main()`, has run."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if ast.unparse(node.func) in ("sys.exit", "exit", "SystemExit"):
            node.args = [ast.Tuple([*node.args, ast.parse(FAIL, mode="eval").body], ast.Load())]
        return node
