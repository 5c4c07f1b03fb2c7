"""A fixed amount of work for the interpreter's parser, compiler, JSON and regular expression code."""

import argparse
import ast
import inspect
import json
import re

source: str = inspect.getsource(argparse)
for _ in range(20):
    json.loads(json.dumps(ast.dump(ast.parse(source))))
    compile(source, "source", "exec")
    re.purge()
    re.findall(r"def (\w+)\((.*?)\)", source)
