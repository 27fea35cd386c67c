"""Canary tests: the project's tests, altered to fail. If the command still passes, it is not running them."""

import ast

from branchwise.problems.repair.patches import parse
from branchwise.problems.repair.project import Project

FAIL = '__import__("unittest").TestCase().assertEqual(0, 1, "tripwire")'
THROW = 'throw new Error("tripwire")'
FAILING_NODE_TEST = f'import("node:test").then(({{ test }}) => test("tripwire", () => {{ {THROW} }}))'


def canary_files(project: Project, runner: str | None) -> dict[str, str]:
    """Return the altered text of each of `runner`'s test files, and of scripts that the command names."""
    files = {}
    for name in project.sources.keys() - project.editable:
        text, is_named, altered = project.sources[name], name in project.named, None
        if name.endswith(".py") and runner in (None, "pytest", "unittest"):
            altered = _python(text, is_named)
        elif name.endswith(("js", "ts")) and runner in (None, "node"):
            ending = FAILING_NODE_TEST if "node:test" in text else THROW if is_named else None
            altered = ending and f"{text}\n;{ending};\n"
        if altered:
            files[name] = altered
    return files


def _python(text: str, is_script: bool) -> str | None:
    """Return the source with a failure at the end of each test, or of a script that has no tests."""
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
    """Makes each exit call fail, after its argument, such as `main()`, has been evaluated."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if ast.unparse(node.func) in ("sys.exit", "exit", "SystemExit"):
            node.args = [ast.Tuple([*node.args, ast.parse(FAIL, mode="eval").body], ast.Load())]
        return node
